--TEST--
A child process starts with no blocked signal, and its exit code comes back
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

phasync::run(function () {
    $waiter = phasync::go(fn() => phasync::signal(SIGCHLD, SIGTERM));
    $child = proc_open(['grep', 'SigBlk', '/proc/self/status'], [1 => ['pipe', 'w']], $pipes);
    echo fgets(phasync::readable($pipes[1]));
    var_dump(phasync::await($waiter) === SIGCHLD, proc_close($child));
    var_dump(proc_close(proc_open(['sh', '-c', 'exit 5'], [], $pipes)));
}, timeout: 20);
?>
--EXPECTF--
SigBlk:%w0000000000000000
bool(true)
int(0)
int(5)
