--TEST--
A document root never sends source, follows changes to its files in the same worker, and lets its scripts use the same names
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

$files = [
    'index.php' => 'echo "index ", $_SERVER["REQUEST_URI"];',
    'a.css' => 'a {}', 'docs/index.html' => 'docs', 'admin/index.php' => 'echo "admin";',
    '.env' => 'SECRET', 'x.inc' => 'SECRET', 'x.php.bak' => 'SECRET', 'X.PHP' => 'SECRET', '.hidden/x.php' => 'echo "SECRET";', 'image.jpg' => '<?php echo 6 * 7;',
    'plain.php' => 'echo "one";',
    'declaring.php' => 'function version() { return "one"; } echo version();',
    'generating.php' => 'file_put_contents("made.inc", "<?php return $_GET[n];"); function_exists("opcache_invalidate") && opcache_invalidate("made.inc", true); echo require "made.inc";',
    'left.php' => 'function render() { return "left"; } echo render();',
    'right.php' => 'function render() { return "right"; } echo render();',
    'either.php' => 'if ($_GET["n"] == 1) { class Theme { const NAME = "one"; } }' . 'else { class Theme { const NAME = "two"; } } echo Theme::NAME;',
    'default.php' => 'define("LANG", (int) $_GET["n"]); function say($lang = LANG) { return $lang; } echo say();',
    'race.php' => 'define("WHO", $_GET["n"]); touch("began$_GET[n]"); while (!file_exists("race")) usleep(1000); require "race.inc"; echo Racer::NAME;',
    'race.inc' => '<?php use const WHO as USER; class Racer { const NAME = USER; }',
    'autoloading.php' => 'spl_autoload_register(fn($class) => require "$class.inc"); echo Loaded::$ready, LOADED, ++Loaded::$count;',
    'Loaded.inc' => '<?php class Loaded { static $ready, $count = 0; static function init() { self::$ready = "ready"; } } Loaded::init(); define("LOADED", " and ");',
    'hog.php' => 'require_once "loop.php";', 'loop.php' => 'touch("hogging"); while (!file_exists("enough")); echo "hog";',
    'connect.php' => '$it = new stdClass(); $it->self = $it; $it->file = fopen("lock", "c"); echo flock($it->file, LOCK_EX | LOCK_NB) ? "locked" : "busy";',
];
$server = new Served($root = site($files));
$show = function (Served $server, string ...$targets) {
    foreach ($targets as $target) {
        [$status, $lines, $body] = fetch($server->url, $target);
        echo rtrim("$target: $status " . implode(preg_grep('/^Location/', $lines)) . $body), "\n";
    }
};
$show($server, '/a.css', '/docs/', '/admin?x', '/admin/', '/image.jpg/x.php');
$secrets = ['/.env', '/x.inc', '/x.php.bak', '/X.PHP', '/.hidden/x.php', '/%2eenv', '/index.php%00.txt', '/plain.php/', '/plain.ph%70', '/plain.php.', '//plain.php', '/../../etc/passwd'];
echo count(preg_grep('/SECRET|<\?php|root:/', array_column(fetch_all($server->url, $secrets), 2))), " secrets sent\n";
$show($server, '/generating.php?n=1', '/generating.php?n=2', '/autoloading.php', '/autoloading.php', '/connect.php', '/connect.php');

$hog = $server->ask('/hog.php');
wait_until(fn() => file_exists("$root/hogging"));
$show($server, '/beside-a-hog');
touch("$root/enough");
echo reply($hog), "\n";

$workers = $server->workers();
foreach (['plain.php', 'declaring.php'] as $name) {
    $show($server, "/$name");
    put_file("$root/$name", str_replace('one', 'two', $files[$name]));
    touch("$root/$name", time() + 5); // OPcache tells versions apart by the second.
    wait_until(fn() => fetch($server->url, "/$name")[2] === 'two');
}
say($server->workers() === $workers ? 'the same worker' : 'another worker');

$conflicts = ['/left.php', '/right.php', '/either.php?n=1', '/either.php?n=2', '/default.php?n=1', '/default.php?n=1', '/default.php?n=2'];
$show($server, ...$conflicts);
$racers = array_map(fn($n) => $server->ask("/race.php?n=user$n"), [1, 2, 3]);
wait_until(fn() => count(glob("$root/began*")) === 3);
touch("$root/race");
say(implode(', ', array_map(reply(...), $racers)));
echo "in processes\n";
$show(new Served($root, '--isolation=process'), ...$conflicts);

echo "a link that moves\n";
symlink($root, $link = new_directory() . '/current');
$server = new Served($link);
$show($server, '/left.php');
symlink(site(['left.php' => 'function render() { return "released"; } echo render();']), "$link.new");
rename("$link.new", $link);
wait_until(fn() => fetch($server->url, '/left.php')[2] === 'released');
$show($server, '/left.php', '/missing');
?>
--EXPECT--
/a.css: 200 a {}
/docs/: 200 docs
/admin?x: 301 Location: /admin/?x
/admin/: 200 admin
/image.jpg/x.php: 404 Not Found
0 secrets sent
/generating.php?n=1: 200 1
/generating.php?n=2: 200 2
/autoloading.php: 200 ready and 1
/autoloading.php: 200 ready and 1
/connect.php: 200 locked
/connect.php: 200 locked
/beside-a-hog: 200 index /beside-a-hog
200 hog
/plain.php: 200 one
/declaring.php: 200 one
the same worker
/left.php: 200 left
/right.php: 200 right
/either.php?n=1: 200 one
/either.php?n=2: 200 two
/default.php?n=1: 200 1
/default.php?n=1: 200 1
/default.php?n=2: 200 2
200 user1, 200 user2, 200 user3
in processes
/left.php: 200 left
/right.php: 200 right
/either.php?n=1: 200 one
/either.php?n=2: 200 two
/default.php?n=1: 200 1
/default.php?n=1: 200 1
/default.php?n=2: 200 2
a link that moves
/left.php: 200 left
/left.php: 200 released
/missing: 404 Not Found
