--TEST--
A worker's memory stays flat, however its requests end
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

$count = (int) (getenv('PAGES') ?: 2000);
$root = site([
    'memory.php' => 'gc_collect_cycles(); echo phasync::stats()["memory_bytes"];',
    'hold.php' => '$held = str_repeat("x", 30 << 20); touch("held"); while (file_exists("held")) usleep(2000);',
    'handles.php' => 'echo max(array_map(spl_object_id(...), array_map(fn() => new stdClass(), range(1, 3000))));',
    'index.php' => <<<'PHP'
        ini_set('display_errors', '0'); ini_set('log_errors', '0');
        define('USER', uniqid()); putenv('WHO=' . USER); ini_set('session.name', 'S' . USER); set_time_limit(5);
        require_once 'declared.php';
        session_save_path(__DIR__); session_set_save_handler(new SessionHandler()); session_id('one' . random_int(0, 20)); session_start(); $_SESSION['user'] = USER;
        Cycle::$one = new Cycle(); Cycle::$one->self = Cycle::$one;
        set_error_handler(fn() => Cycle::$one); register_shutdown_function(fn() => Cycle::$one); spl_autoload_register(fn() => Cycle::$one);
        header_register_callback(fn() => header('X-User: ' . USER)); ob_start(fn($text) => $text);
        $input = fopen('php://input', 'r');
        echo count($_POST), fread($input, 10);
        match (random_int(0, 3)) { 0 => null, 1 => exit, 2 => [set_exception_handler(fn() => null), throw new Exception()], 3 => fastcgi_finish_request() };
        PHP,
    'declared.php' => 'class Cycle { static $one; public $self; function __destruct() {} } if (!function_exists("f")) { function f() {} }',
    'body' => 'a=1&b[]=2',
]);
$server = new Served($root);
$load = function (int $count) use ($server, $root): array {
    $report = output_of(['h2load', '--h1', "-n$count", '-c10', '-d', "$root/body", '-H', 'Content-Type: application/x-www-form-urlencoded', '-H', 'Cookie: a=b', "$server->url/?q=1"]);
    str_contains($report, "status codes: $count 2xx") || exit($report);
    return [(int) fetch($server->url, '/memory.php')[2], resident_megabytes($server->workers()[0]), (int) fetch($server->url, '/handles.php')[2]];
};
$load($count >> 1);
[$before, $after] = [$load($count >> 1), $load($count)];
// The smallest allocation in each request would be more.
echo $after[0] - $before[0] < 8 * $count + 16384 ? 'flat' : 'grows by ' . ($after[0] - $before[0]), "\n";
echo $after[2] - $before[2] < $count / 2 ? 'flat' : 'grows by ' . ($after[2] - $before[2]) . ' handles', "\n";
echo $after[1] - $before[1] < 8 ? 'flat' : 'grows by ' . ($after[1] - $before[1]) . ' MiB', "\n";

$holder = $server->ask('/hold.php');
wait_until(fn() => file_exists("$root/held"));
echo 'stats() ', fetch($server->url, '/memory.php')[2] > 30 << 20 ? 'counts' : 'misses', " another request's memory\n";
unlink("$root/held");
echo $server->stop();
?>
--EXPECT--
flat
flat
flat
stats() counts another request's memory
