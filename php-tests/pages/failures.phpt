--TEST--
A page has the stack of a process, and neither an overflow nor a run of fatal errors costs another request or leaks
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

$root = site([
    'wait.php' => 'touch("waiting"); while (!file_exists("go")) usleep(2000); echo "unharmed";',
    'deep.php' => <<<'PHP'
        ini_set('display_errors', '0');
        register_shutdown_function(fn() => print substr(error_get_last()['message'] ?? 'fine', 0, 40));
        final class Kept { static $list; }
        function chain($length) { for ($list = null; $length--; $list = (object) ['next' => $list]); return $list; }
        $recurse = function ($depth) use (&$recurse) { return $depth ? array_map($recurse, [$depth - 1])[0] : 0; };
        match ($_GET['how']) {
            'free' => [(bool) chain((int) $_GET['n'])],
            'call' => $recurse((int) $_GET['n']),
            'keep' => Kept::$list = chain((int) $_GET['n']),
        };
        PHP,
    'fatal.php' => <<<'PHP'
        ini_set('display_errors', '0'); ini_set('log_errors', '0');
        final class Service { public $self, $lock, $data; function fail($more) { foreach ([$this, 1] as $_) eval('class Lacking implements Countable {}'); } }
        $service = new Service();
        [$service->self, $service->data, $service->lock] = [$service, str_repeat('x', 1 << 20), fopen('lock', 'c')];
        header('Locked: ' . (int) flock($service->lock, LOCK_EX | LOCK_NB));
        $service->fail(str_repeat('y', 1 << 20));
        PHP,
    'nested.php' => 'ini_set("display_errors", "0"); ob_start(fn() => ob_start()); echo "lost"; ob_end_flush();',
    'events.php' => 'header("Content-Type: text/event-stream"); register_shutdown_function(fn() => error_log("ended with " . connection_status())); echo "data\n"; flush(); sleep(100);',
    'greedy.php' => 'ini_set("display_errors", "0"); ini_set("log_errors", "1"); ini_set("memory_limit", "2G"); $text = str_repeat("x", 1200 << 20);',
]);
putenv('PHASYNC_TEST_SETTINGS=' . getenv('PHASYNC_TEST_SETTINGS') . ' -d memory_limit=128M -d output_buffering=0');
$server = new Served($root);
$other = $server->ask('/wait.php');
wait_until(fn() => file_exists("$root/waiting"));
[$worker] = $server->workers();

foreach (['free&n=30000', 'call&n=5000', 'keep&n=250000'] as $query) {
    say("$query: " . $server->get("/deep.php?how=$query"));
}
$fail = fn() => implode(preg_grep('/^Locked/', ($reply = fetch($server->url, '/fatal.php'))[1])) . " $reply[0]";
$fail();
$before = resident_megabytes($worker);
say(json_encode(array_count_values(array_map($fail, range(1, 100)))));
say(resident_megabytes($worker) - $before < 20 ? 'little memory is lost' : 'much memory is lost');
say($server->get('/nested.php'));
fetch($server->url, '/greedy.php');
say($server->program->expect('Allowed memory size of (\d+ bytes exhausted).*limit of the worker'));

$client = $server->ask('/events.php');
fgets($client);
fclose($client);
say($server->program->expect('(ended with .*)'));
say($server->workers() === [$worker] ? 'the same worker' : 'another worker');

foreach (['free&n=250000', 'call&n=100000'] as $query) {
    // From 8.3 PHP itself throws an Error for too many calls.
    say("$query: " . preg_replace('/Uncaught Error: |(?<=stack size).*/', '', $server->get("/deep.php?how=$query")));
}
touch("$root/go");
say(reply($other));
say($server->program->expect('retires: (a fatal error)'));
?>
--EXPECT--
free&n=30000: 200 fine
call&n=5000: 200 fine
keep&n=250000: 200 fine
{"Locked: 1 500":100}
little memory is lost
200 
1073741824 bytes exhausted
ended with 1
the same worker
free&n=250000: 500 Maximum call stack size
call&n=100000: 500 Maximum call stack size
200 unharmed
a fatal error
