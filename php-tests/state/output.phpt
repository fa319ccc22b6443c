--TEST--
Output buffers with callbacks, hidden buffers, and the output of a request
--FILE--
<?php
require __DIR__ . '/../support/engines.php';
in_each_engine(__FILE__, __COMPILER_HALT_OFFSET__, '-d', 'auto_prepend_file=' . __DIR__ . '/../support/isolates.php');
__halt_compiler();

use function phasync\ext\{state_enter, state_flush, state_leave};

show('callbacks that wait', together(3, function ($me) {
    ob_start();
    ob_start(function ($text) use ($me) { usleep(100); return "$me($text)"; }, 2);
    printf('ab');
    printf('c');
    ob_flush();
    echo 'd';
    ob_end_flush();
    return ob_get_clean();
}));

show('a child writes while the callback waits', together(1, function () {
    ob_start();
    ob_start(function ($text) { phasync::yield(); phasync::yield(); return strtoupper($text); });
    $child = phasync::go(function () { phasync::yield(); echo 'child'; });
    echo 'first ';
    ob_flush();
    echo ' last';
    ob_end_flush();
    return ob_get_clean();
}));

show('the buffer is closed while a child is in its callback', together(1, function () {
    ob_start();
    ob_start(function ($text) { if ($text === 'child') { phasync::yield(); phasync::yield(); } return "($text)"; }, 5);
    $child = phasync::go(fn() => print 'child');
    echo 'own';
    ob_end_flush();
    phasync::await($child);
    return ob_get_clean();
}));

show('a child neither sees nor closes it', together(1, function () {
    ob_start();
    echo 'kept ';
    $seen = phasync::await(phasync::go(function () {
        $none = [ob_get_level(), ob_get_contents(), ob_get_length(), ob_get_clean(), @ob_end_clean(), @ob_flush(), ob_list_handlers(), ob_get_status()];
        ob_start();
        echo 'own';
        return [$none, ob_get_level(), ob_get_status()['level'], ob_get_flush()];
    }));
    return [$seen, ob_get_clean()];
}));

ob_start();
phasync::run(function () {
    set_error_handler(fn() => print 'handled ');
    $outer = state_leave();
    echo 'the loop has ', ob_get_level(), ' buffers and ', var_export(set_error_handler(null), true);
    ob_start();
    phasync::await(phasync::go(function () { phasync::yield(); echo ", with its coroutines\n"; }));
    state_flush();
    state_enter($outer);
    trigger_error('x');
    restore_error_handler();
    show_error(fn() => state_enter(PHP_INT_MAX));
});
echo '[' . trim(ob_get_clean()) . "]\n";

class Noisy { public $self; function __destruct() { echo "collected\n"; } }
show('the collector', together(1, function () {
    $garbage = new Noisy();
    $garbage->self = $garbage;
    unset($garbage);
    ob_start();
    echo 'page';
    gc_collect_cycles();
    return ob_get_clean();
}));

pcntl_async_signals(true);
pcntl_signal(SIGUSR1, fn() => print "signalled\n");
show('a signal handler', together(1, function () {
    ob_start();
    echo 'page';
    posix_kill(getmypid(), SIGUSR1);
    usleep(1000);
    return ob_get_clean();
}));

echo run_php('register_shutdown_function(fn() => print substr(error_get_last()["message"], 0, 16)); ini_set("display_errors", 0);
    phasync::run(function () { ob_start(); echo "a fatal error: "; phasync::go(fn() => [phasync::yield(), eval("function f() {} function f() {}")]); phasync::sleep(1); });')[0], "\n";
?>
--EXPECT--
callbacks that wait: ["1(ab)1(c)1(d)","2(ab)2(c)2(d)","3(ab)3(c)3(d)"]
a child writes while the callback waits: ["FIRST CHILD LAST"]
the buffer is closed while a child is in its callback: ["(own)(child)"]
a child neither sees nor closes it: [[[[0,false,false,false,false,false,[],[]],1,0,"own"],"kept own"]]
[the loop has 1 buffers and NULL, with its coroutines
handled ValueError: phasync\ext\state_enter(): Argument #1 ($state) must be a state that has not been entered]
collected
the collector: ["page"]
signalled
a signal handler: ["page"]
a fatal error: Cannot redeclare
