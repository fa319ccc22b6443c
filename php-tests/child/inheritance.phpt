--TEST--
A signal that was ignored stays so, and a child that changes its user still dies with its parent
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

$code = 'require $argv[1];
    foreach ([SIGHUP, SIGPIPE, SIGVTALRM] as $signal) {
        phasync::run(function () use ($signal) {
            $waiter = phasync::go(fn () => phasync::signal($signal));
            posix_kill(getmypid(), $signal);
            phasync::await($waiter);
        });
        posix_kill(getmypid(), $signal);
        echo "alive\n";
    }
    pcntl_signal(SIGPIPE, fn () => null);
    echo phasync::fork(fn () => posix_kill(getmypid(), SIGPIPE) ? "the child too\n" : "");';
$command = ['sh', '-c', 'trap "" HUP VTALRM; exec "$@"', 'sh', ...php_command('-r', $code, __DIR__ . '/../support/setup.php')];
$process = proc_open($command, [1 => ['pipe', 'w']], $pipes);
echo stream_get_contents($pipes[1]);

// Only root can change its user. For others these calls change nothing.
foreach (['posix_setgid', 'posix_setegid', 'posix_setuid', 'posix_seteuid'] as $change) {
    $code = 'require $argv[1];
        phasync::fork(function () use ($argv) {
            $argv[2](65534);
            echo "changed\n";
            sleep(30);
            echo "orphaned\n";
        });';
    $process = proc_open(php_command('-r', $code, __DIR__ . '/../support/setup.php', $change), [1 => ['pipe', 'w']], $pipes);
    echo "$change: ", fgets($pipes[1]);
    proc_terminate($process, SIGKILL);
    echo stream_get_contents($pipes[1]);
}
?>
--EXPECT--
alive
alive
alive
the child too
posix_setgid: changed
posix_setegid: changed
posix_setuid: changed
posix_seteuid: changed
