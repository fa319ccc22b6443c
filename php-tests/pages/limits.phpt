--TEST--
A fatal error, memory_limit, the time limit and a client that leaves each cost that request alone
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

$root = site([
    'wait.php' => 'touch("waiting"); while (!file_exists("go")) usleep(2000); foreach ((function () { try { yield; } finally { echo "unharmed("; } })() as $_) break;',
    'id.php' => 'echo getmypid();',
    'fail.php' => <<<'PHP'
        ini_set('display_errors', '0');
        register_shutdown_function(function () { usleep(1000); echo error_get_last()['message'], ' in ', basename(error_get_last()['file']), ', ', connection_status(), $GLOBALS['kept']; });
        $kept = str_repeat('!', 2);
        session_save_path(__DIR__); session_id('locked'); session_start();
        function grow() { for ($all = []; ; usleep(10)) $all[] = str_repeat('x', 1 << 20); }
        function recurse() { recurse(); }
        match ($_GET['how']) {
            'memory' => grow(),
            'lower' => [ini_set('memory_limit', '8M'), str_repeat('x', 16 << 20)],
            'nested' => phasync::run(fn() => [phasync::go(fn() => sleep(100)), array_map(fn() => grow(), [1])]),
            'recursion' => recurse(),
            'compile' => require 'twice.php',
            'link' => iterator_to_array((fn() => yield eval('class Lacking implements Countable {}'))()),
            'handler' => [ob_start(fn() => eval('class Lacking implements Countable {}')), print 'lost', ob_end_flush()],
            'fiber' => (new Fiber(fn() => iterator_to_array((fn() => yield eval('class Lacking implements Countable {}'))())))->start(),
            'task' => phasync::await(phasync::task((function () { yield phasync\Op::sleep(0.001); eval('class Lacking implements Countable {}'); })())),
            'callback' => [set_time_limit(1), array_map(function () { while (true); }, [1])],
            'time' => [set_time_limit(1), (function () { try { while (true); } catch (Throwable) { echo 'caught'; } })()],
        };
        PHP,
    'twice.php' => 'foreach ([1] as $_) { function f($a, $a) {} }',
    'patient.php' => 'set_time_limit(1); usleep(1_500_000); echo "waiting is not counted";',
    'child.php' => 'ini_set("display_errors", "0"); phasync::await(phasync::go(function () { usleep(1000); eval("class Lacking implements Countable {}"); }));',
    'stream.php' => <<<'PHP'
        ignore_user_abort($_GET['ignore']);
        register_shutdown_function(fn() => error_log('ended with ' . connection_status() . ($GLOBALS['isDone'] ?? ' half way')));
        while (!connection_aborted()) { echo "data\n"; @ob_flush(); flush(); usleep(2000); }
        $isDone = ' at its end';
        PHP,
    'silent.php' => 'error_log("started"); while (!file_exists("left")) usleep(2000); usleep(50000); error_log("went on");',
    'large.php' => 'for ($i = 0; $i < 3000; $i++) $_GET["by"] === "echo" ? print str_repeat("x", 100000) : file_put_contents("php://output", str_repeat("x", 100000));',
    'whole.php' => 'echo str_repeat("x", 50 << 20);',
    'upload.php' => 'echo $_FILES["file"]["tmp_name"];',
    'lock.php' => 'session_save_path(__DIR__); session_id($_GET["id"]); session_start(); $n = $_SESSION["n"] ?? 0; touch("in$_GET[id]"); while (isset($_GET["hold"]) && !file_exists("release")) usleep(2000); usleep(1000); echo $_SESSION["n"] = $n + 1;',
]);
$server = new Served($root);
$body = fn($target) => fetch($server->url, $target)[2];

foreach (['memory', 'lower', 'nested', 'recursion', 'compile', 'link', 'handler', 'fiber', 'task', 'callback', 'time', 'child'] as $how) {
    array_map('unlink', glob("$root/{go,waiting}", GLOB_BRACE));
    [$worker, $other] = [$body('/id.php'), $server->ask('/wait.php')];
    wait_until(fn() => file_exists("$root/waiting"));
    [$status, , $text] = fetch($server->url, $how === 'child' ? '/child.php' : "/fail.php?how=$how");
    touch("$root/go");
    echo "$how: $status ", preg_replace(['/ \(tried.*?\)/', '/ contains 1.*?\)/'], '', $text), "\n  ", strtok(reply($other), '('), "\n";
    $body('/id.php') === $worker || say('  in another worker');
}
echo $body('/patient.php'), "\n";

foreach ([0, 1] as $ignore) {
    $client = $server->ask("/stream.php?ignore=$ignore");
    fgets($client);
    fclose($client);
    echo $server->program->expect('(ended with .*)'), "\n";
}
$client = $server->ask('/silent.php');
$server->program->expect('started');
fclose($client);
touch("$root/left");
echo $server->program->expect('(went on)'), "\n";

foreach (['echo', 'stream'] as $by) {
    $before = resident_megabytes($worker = (int) $body('/id.php'));
    $client = $server->send("GET /large.php?by=$by HTTP/1.0\r\n\r\n");
    stream_get_line($client, 4096, "\r\n\r\n");
    usleep(300_000);
    $body('/id.php');
    echo "a slow reader of $by costs ", resident_megabytes($worker) - $before < 30 ? 'little' : 'much';
    for ($length = 0; !feof($client); $length += strlen(fread($client, 1 << 20)));
    echo ", and gets $length bytes\n";
}

echo strlen($body('/whole.php')) >> 20, " MiB in one echo\n";

$upload = fetch($server->url, '/upload.php', [CURLOPT_POSTFIELDS => ['file' => new CURLStringFile('a', 'a.txt')]])[2];
echo 'an upload is ', str_starts_with($upload, '/') && !file_exists($upload) ? 'removed' : 'left', "\n";

$holder = $server->ask('/lock.php?id=a&hold');
wait_until(fn() => file_exists("$root/ina"));
$waiters = array_map(fn() => $server->ask('/lock.php?id=a'), range(1, 20));
echo 'another session: ', $body('/lock.php?id=b'), "\n";
touch("$root/release");
array_map(reply(...), [$holder, ...$waiters]);
echo 'the same: ', $body('/lock.php?id=a'), "\n";
$server->stop();
?>
--EXPECT--
memory: 500 Allowed memory size of 134217728 bytes exhausted in fail.php, 0!!
  200 unharmed
lower: 500 Allowed memory size of 8388608 bytes exhausted in fail.php, 0!!
  200 unharmed
nested: 500 Allowed memory size of 134217728 bytes exhausted in fail.php, 0!!
  200 unharmed
recursion: 500 Allowed memory size of 134217728 bytes exhausted in fail.php, 0!!
  200 unharmed
compile: 500 Redefinition of parameter $a in twice.php, 0!!
  200 unharmed
link: 500 Class Lacking in fail.php(13) : eval()'d code, 0!!
  200 unharmed
handler: 500 Class Lacking in fail.php(14) : eval()'d code, 0!!
  200 unharmed
fiber: 500 Class Lacking in fail.php(15) : eval()'d code, 0!!
  200 unharmed
task: 500 Class Lacking in fail.php(16) : eval()'d code, 0!!
  200 unharmed
callback: 500 Maximum execution time of 1 second exceeded in fail.php, 2!!
  200 unharmed
time: 500 Maximum execution time of 1 second exceeded in fail.php, 2!!
  200 unharmed
child: 500 
  200 unharmed
waiting is not counted
ended with 1 half way
ended with 1 at its end
went on
a slow reader of echo costs little, and gets 300000000 bytes
a slow reader of stream costs little, and gets 300000000 bytes
50 MiB in one echo
an upload is removed
another session: 1
the same: 22
