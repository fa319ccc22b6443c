--TEST--
Pipes and child processes park, with the native results
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

// Each child reads a FIFO that only the peer writes.
$calls = [
    'exec' => fn ($command) => [exec($command, $lines, $status), $lines, $status],
    'shell_exec' => shell_exec(...),
    'system' => fn ($command) => [system($command, $status), $status],
    'passthru' => fn ($command) => [passthru($command, $status), $status],
    'popen' => fn ($command) => [stream_get_contents($pipe = popen($command, 'r')), pclose($pipe)],
    'pclose' => fn ($command) => pclose(popen("exec >/dev/null; $command", 'w')),
    'proc_open' => function ($command) {
        $process = proc_open($command, [1 => ['pipe', 'w']], $pipes);
        return [stream_get_contents($pipes[1]), proc_close($process)];
    },
    'proc_close' => fn ($command) => proc_close(proc_open("exec >/dev/null; $command", [], $pipes)),
    'pcntl_waitpid' => function ($command) {
        $child = pcntl_fork() ?: pcntl_exec('/bin/sh', ['-c', "exec >/dev/null; $command"]);
        return [pcntl_waitpid($child, $status) === $child, pcntl_wexitstatus($status)];
    },
    'pcntl_wait' => function ($command) {
        $child = pcntl_fork() ?: pcntl_exec('/bin/sh', ['-c', "exec >/dev/null; $command"]);
        return [pcntl_wait($status) === $child, pcntl_wexitstatus($status)];
    },
];
foreach ($calls as $name => $call) {
    compare($name, function () use ($call) {
        $fifo = fifo();
        meanwhile(fn () => file_put_contents($fifo, "one\ntwo\n"));
        return $call("cat $fifo; exit 3");
    });
}
compare('a write to a full pipe', function () {
    $fifo = fifo();
    $process = proc_open("cat $fifo; head -c 1048576 | wc -c", [['pipe', 'r'], ['pipe', 'w']], $pipes);
    meanwhile(fn () => file_put_contents($fifo, ''));
    return [fwrite($pipes[0], str_repeat('x', 1 << 20)), fclose($pipes[0]), (int) fgets($pipes[1]), proc_close($process)];
});
compare('a non-blocking pipe', function () {
    $process = proc_open('cat', [['pipe', 'r'], ['pipe', 'w']], $pipes);
    stream_set_blocking($pipes[1], false);
    meanwhile();
    return fread($pipes[1], 1);
});

$script = temporary_path();
file_put_contents($script, '<?php require $argv[1]; phasync::run(function () {
    phasync::go(fn () => print "read " . fgets(STDIN));
    echo "waiting\n";
});');
$process = proc_open(php_command($script, __DIR__ . '/../support/setup.php'), [['pipe', 'r'], ['pipe', 'w']], $pipes);
echo fgets($pipes[1]);
fwrite($pipes[0], "STDIN\n");
echo fgets($pipes[1]);
proc_close($process);

$fifo = fifo();
$release = fn () => file_put_contents($fifo, "line\n");
disturb('its output variable is replaced', function () use ($fifo, &$lines) {
    return [exec("cat $fifo", $lines), $lines];
}, function () use (&$lines, $release) {
    $lines = str_repeat('no array', 2);
    $release();
});
disturb('its usage variable is replaced', function () use ($fifo, &$usage) {
    $child = pcntl_fork() ?: pcntl_exec('/bin/sh', ['-c', "cat $fifo >/dev/null"]);
    return [pcntl_waitpid($child, $status, 0, $usage) === $child, isset($usage['ru_maxrss'])];
}, function () use (&$usage, $release) {
    $usage = 5;
    $release();
});
disturb('cancelled exec', fn () => exec("cat $fifo >/dev/null"), phasync::cancel(...));
$release();

$process = proc_open('cat', [['pipe', 'r'], ['pipe', 'w']], $pipes);
disturb('proc_close under a read', fn () => fgets($pipes[1]), fn () => proc_close($process));
$fifo = fifo();
$pipe = phasync::run(fn () => popen("cat $fifo", 'r'));
disturb('pclose under a read', fn () => fgets($pipe), function () use ($pipe, $fifo) {
    echo 'pclose: ', pclose($pipe), "\n";
    file_put_contents($fifo, '');
});

phasync::run(function () {
    $process = proc_open('cat', [['pipe', 'r'], ['pipe', 'w']], $pipes);
    foreach (['a', 'b', 'c'] as $letter) {
        phasync::go(fn () => fwrite($pipes[0], str_repeat($letter, 300_000)));
    }
    $pieces = str_split(stream_get_contents($pipes[1], 900_000), 300_000);
    $letters = array_map(fn ($piece) => count_chars($piece, 3), $pieces);
    sort($letters);
    echo 'writers of a pipe take turns: ', implode(' ', $letters), "\n";
    proc_close($process);
});
?>
--EXPECT--
exec parks: ["two",["one","two"],3]
shell_exec parks: "one\ntwo\n"
one
two
one
two
system parks: ["two",3]
one
two
one
two
passthru parks: [null,3]
popen parks: ["one\ntwo\n",3]
pclose parks: 3
proc_open parks: ["one\ntwo\n",3]
proc_close parks: 3
pcntl_waitpid parks: [true,3]
pcntl_wait parks: [true,3]
a write to a full pipe parks: [1048576,true,1048576,0]
a non-blocking pipe does not park: ""
waiting
read STDIN
its output variable is replaced: ["line",["line"]]
its usage variable is replaced: [true,true]
cancelled exec: phasync\CancelledException: The coroutine was cancelled
proc_close under a read: Error: fgets(): the stream or socket was closed by another coroutine while this call waited
pclose: -1
pclose under a read: Error: fgets(): the stream or socket was closed by another coroutine while this call waited
writers of a pipe take turns: a b c
