--TEST--
A boot that depends on the request, the clock or a query gets an earlier point or a fresh realm, and one whose files change is dropped
--FILE--
<?php
require __DIR__ . '/../support/kept.php';

$cases = [
    'get' => 'return $_GET["n"] ?? "";',
    'whole' => 'return $_GET ? $_GET["n"] : "";',
    'server' => 'return $_SERVER["QUERY_STRING"];',
    'copied' => '$all = fn($all) => fn() => $all["QUERY_STRING"]; return $all($_SERVER);',
    'filter' => 'return filter_input(INPUT_GET, "n");',
    'headers' => 'return getallheaders()["X-N"] ?? "";',
    'request' => 'return request("n");',
    'kept' => '$request = request(); return fn() => $request->query("n");',
    'private' => 'return (new class { function add() { spl_autoload_register([$this, "load"]); return fn() => count(array_filter(spl_autoload_functions(), fn($one) => $one === [$this, "load"])); } private function load() {} })->add();',
    'start' => 'return defined("LARAVEL_START") ? "y" : "n";',
    'late' => '$box = new App\Box(); return function () use ($box) { $was = serialize($box); $box->late = 1; foreach ($box as $_); return strlen($was) . $was[14]; };',
    'interval' => '$day = new DateInterval("PT24H"); return function () use ($day) { $hour = date_create("2024-03-30 12:00 Europe/Berlin")->add($day)->format("H"); request("n") === "b" && $day->h++; return $hour; };',
    'reflected' => '$last = "-"; $it = new ReflectionFunction(function ($n) use (&$last) { return [$last, $last = $n][0]; }); return fn() => $it->invoke(request("n"));',
    'slow' => 'for ($n = 0; $n < 30_000_000; $n++); return "s";',
    'dumper' => '$out = fopen("php://output", "w"); return fn() => fwrite($out, "w") . (request("n") === "b" && fclose($out));',
    'clock' => 'return hrtime(true);',
    'random' => 'return bin2hex(random_bytes(8));',
    'write' => 'file_put_contents(storage_path("count"), "x", FILE_APPEND); return strlen(file_get_contents(storage_path("count")));',
    'query' => 'return Illuminate\Support\Facades\DB::select("SELECT random() AS a")[0]->a;',
    'output' => 'echo "said"; return "";',
    'resource' => '$file = fopen(base_path(".env"), "r"); return fn() => fread($file, 5);',
    'generator' => '$all = (fn() => yield from [1, 2, 3])(); return function () use ($all) { $all->next(); return $all->current(); };',
    'destructor' => '$it = new class { function __destruct() { echo "."; } }; return fn() => $it ? "" : "";',
];
$root = kept_laravel(array_combine(array_map(fn($name) => "cases/$name.php", array_keys($cases)), $cases));
foreach ([...array_keys($cases), 'register'] as $case) {
    putenv("CASE=$case");
    $server = serve_kept($root);
    $found = array_map(fn($n) => fetch($server->url, "/found?n=$n", [CURLOPT_HTTPHEADER => ["X-N: $n"]])[2], ['a', 'b', 'c']);
    echo "$case: ", in_array($case, ['clock', 'random', 'query']) ? count(array_unique($found)) : implode(' ', $found), ' | ', said_of_boot($server, $root)[0], "\n";
}

putenv('CASE');
$server = Served::with(['opcache.revalidate_freq=0', 'opcache.validate_timestamps=0'], "$root/public");
fetch($server->url, '/greeting');
touch("$root/config/view.php");
echo fetch($server->url, '/greeting')[2], ' | ', implode(' | ', said_of_boot($server, $root)), "\n";
putenv('PHP_INI_SCAN_DIR=' . ($scanned = getenv('PHP_INI_SCAN_DIR')) . ':' . site(['host.ini' => "[host=other]\nprecision=5\n"]));
$server = serve_kept($root);
putenv('PHP_INI_SCAN_DIR' . ($scanned === false ? '' : "=$scanned"));
echo fetch($server->url, '/greeting')[2], ' | ', implode(' | ', said_of_boot($server, $root)), "\n";

let_files_settle();
$server = serve_kept($root);
$show = function () use ($server) { echo implode(' ', array_map(fn() => fetch($server->url, '/greeting')[2], [1, 2])), "\n"; };
$show();
put_file("$root/.env", "GREETING=edited\n");
$show();
let_files_settle();
$show();
put_file("$root/storage/framework/maintenance.php", 'exit("down");');
$show();
unlink("$root/storage/framework/maintenance.php");
put_file("$root/routes/web.php", 'Illuminate\Support\Facades\Route::get("/greeting", fn() => "deployed");');
$show();
put_file("$root/public/index.php", str_replace('$kernel = ', '$app->setLocale("de"); $kernel = ', substr(file_get_contents("$root/public/index.php"), 5)));
fetch($server->url, '/greeting');
echo implode("\n", said_of_boot($server, $root)), "\n";
?>
--EXPECT--
get: a b c | Laravel keeps a part of its boot: its boot uses $_GET, in cases/get.php:1
whole: a b c | Laravel keeps a part of its boot: its boot uses $_GET, in cases/whole.php:1
server: n=a n=b n=c | Laravel keeps a part of its boot: its boot reads the request's QUERY_STRING, in cases/server.php:1
copied: n=a n=b n=c | Laravel keeps a part of its boot: its boot keeps a copy of a superglobal
filter: a b c | Laravel keeps a part of its boot: its boot calls filter_input(), in cases/filter.php:1
headers: a b c | Laravel keeps a part of its boot: its boot reads the request, in cases/headers.php:1
request: a b c | Laravel keeps a part of its boot: its boot reads the request, in cases/request.php:1
kept: a b c | Laravel keeps a part of its boot: its boot keeps the request
private: 1 1 1 | Laravel keeps its boot
start: y y y | Laravel keeps a part of its boot: its boot uses LARAVEL_START, in cases/start.php:1
late: 341 341 341 | Laravel keeps its boot
interval: 13 13 13 | Laravel keeps its boot
reflected: - - - | Laravel keeps its boot
slow: s s s | Laravel keeps its boot
dumper: w1 w11 w1 | Laravel keeps its boot
clock: 3 | Laravel keeps a part of its boot: its boot calls hrtime(), in cases/clock.php:1
random: 3 | Laravel keeps a part of its boot: its boot calls random_bytes(), in cases/random.php:1
write: 1 2 3 | Laravel keeps a part of its boot: its boot calls file_put_contents(), in cases/write.php:1
query: 3 | Laravel keeps a part of its boot: its boot calls microtime(), in cases/query.php:1
output: said said said | Laravel keeps a part of its boot: its boot writes output
resource: GREET GREET GREET | Laravel keeps a part of its boot: its boot leaves a resource (stream), which cannot be put back
generator: 2 2 2 | Laravel keeps a part of its boot: its boot leaves a Generator, which cannot be put back
destructor:    | Laravel keeps a part of its boot: its boot leaves a class@anonymous, which has a destructor, in cases/destructor.php:1
register: n=a n=b n=c | Laravel boots for each request: its boot reads the request's QUERY_STRING, in app/Provider.php:6
hello | Laravel keeps its boot | Laravel boots for each request: a script has changed, and opcache.validate_timestamps is off. Reload the server
hello | Laravel boots for each request: php.ini has a [HOST=] section, which the boot would miss
hello hello
edited edited
edited edited
down down
deployed deployed
Laravel keeps its boot
Laravel boots for each request: public/index.php is not as Laravel ships it
