--TEST--
fork() and Workers say that pcntl is missing, and do without posix
--FILE--
<?php
require __DIR__ . '/../../support/Program.php';

$both = '
    show_error(fn () => print phasync::fork(fn () => "result\n"));
    show_error(fn () => phasync\Workers::run(1, fn () => print "worker\n"));
';
echo run_php($both, '-d', 'disable_functions=pcntl_fork')[0];
echo run_php($both, '-d', 'disable_functions=posix_kill,exec')[0];
echo run_php($both . '
    show_error(fn () => phasync::run(fn () => phasync::fork(function () { while (true) {} }), timeout: 0.05));
', '-d', 'disable_functions=posix_kill')[0];
?>
--EXPECTF--
LogicException: phasync::fork() needs the pcntl extension: pcntl_fork() is missing or disabled
LogicException: phasync\Workers::run() needs the pcntl extension: pcntl_fork() is missing or disabled
LogicException: phasync::fork() needs the posix extension: posix_kill() is missing or disabled
LogicException: phasync\Workers::run() needs the posix extension: posix_kill() is missing or disabled
result
no exception
worker
no exception
phasync\TimeoutException: %s
