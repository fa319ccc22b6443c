--TEST--
Helper threads block signals, start afresh after a fork, and leave nothing to children
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

function blocked_signals(string $status): string
{
    return preg_match('/SigBlk:\s*(\w+)/', $status, $mask) ? $mask[1] : 'unknown';
}

function child_sees(): string
{
    $process = proc_open(['grep', 'SigBlk', '/proc/self/status'], [1 => ['pipe', 'w']], $pipes);
    $signals = blocked_signals(stream_get_contents($pipes[1]));
    return "$signals, " . preg_match_all('/anon_inode/', shell_exec('ls -l /proc/self/fd'));
}

function helpers(): array
{
    $helpers = [];
    foreach (glob('/proc/' . getmypid() . '/task/*') as $task) {
        $name = trim((string) @file_get_contents("$task/comm"));
        if (str_starts_with($name, 'phasync-')) {
            // The 31 classic signals, but for SIGKILL and SIGSTOP, which cannot be blocked.
            $helpers[$name] = (hexdec(substr(blocked_signals(file_get_contents("$task/status")), -8)) & 0x7fffffff) === 0x7ffbfeff;
        }
    }
    ksort($helpers);
    return $helpers;
}

function use_helpers(): void
{
    gethostbyname('localhost');
    fsync(tmpfile());
    while (count(helpers()) < 3) {
        phasync::sleep(0.001);
    }
    echo json_encode(helpers()), "\n";
}

$before = child_sees();
phasync::run(function () use ($before) {
    use_helpers();
    var_dump(child_sees() === $before);

    echo "-- a forked child starts its own\n";
    use_helpers();
    if (($child = pcntl_fork()) === 0) {
        phasync::sleep(0.001); // Hooked calls block until the loop has noticed the fork.
        use_helpers();
        show_error(fn() => phasync::run(function () { while (true); }, timeout: 0.01));
        exit(5);
    }
    pcntl_waitpid($child, $status);
    var_dump(pcntl_wexitstatus($status));
    show_error(fn() => phasync::run(function () { while (true); }, timeout: 0.01));
}, timeout: 20);
?>
--EXPECTF--
{"phasync-dns":true,"phasync-file":true,"phasync-timer":true}
bool(true)
-- a forked child starts its own
{"phasync-dns":true,"phasync-file":true,"phasync-timer":true}
{"phasync-dns":true,"phasync-file":true,"phasync-timer":true}
phasync\TimeoutException: %s
int(5)
phasync\TimeoutException: %s
