--TEST--
Ticks, signals, system calls, fork and the time limit work as without preemption
--FILE--
<?php
require __DIR__ . '/../support/engines.php';
in_each_engine(__FILE__, __COMPILER_HALT_OFFSET__, '-d', 'phasync.preempt_interval=0.0005', '-d', 'phasync.disable_hooks=sleep');
__halt_compiler();

function ticking() {
    declare(ticks=3) {
        for ($i = 0; $i < 300_000; $i++) { $x = md5('x'); if ($i % 2) { $x = 1; } }
    }
}
$ticks = 0;
register_tick_function(function () use (&$ticks) { $ticks++; });
ticking();
[$native, $ticks] = [$ticks, 0];
$switched = beside_another_scope(function ($b) { ticking(); return $b->turns > 0; });
var_dump($ticks === $native, $switched);

beside_another_scope(function ($b) {
    pcntl_async_signals(true);
    pcntl_signal(SIGUSR1, function () use (&$signals) { $signals++; });
    $turns = $b->turns;
    for ($sent = 0; $sent < 1000 || $b->turns < $turns + 5; $sent++) { posix_kill(getmypid(), SIGUSR1); }
    pcntl_signal_dispatch();
    pcntl_async_signals(false);
    var_dump($signals === $sent);

    echo 'a sleep of many intervals: ', var_export(time_nanosleep(0, 30_000_000), true), "\n";

    if (($child = pcntl_fork()) === 0) {
        echo spin_until_switch($b), " in the child\n";
        exit();
    }
    pcntl_waitpid($child, $status);
    echo spin_until_switch($b), " in the parent\n";
});

ini_set('display_errors', '0');
register_shutdown_function(function () { echo error_get_last()['message'], "\n"; exit(0); });
set_time_limit(1);
beside_another_scope(function () { while (true) {} });
?>
--EXPECT--
bool(true)
bool(true)
bool(true)
a sleep of many intervals: true
switched in the child
switched in the parent
Maximum execution time of 1 second exceeded
