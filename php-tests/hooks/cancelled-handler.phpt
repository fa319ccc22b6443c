--TEST--
A cancelled call does not leave behind the error handler that a library has put around it
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

$library = function () {
    set_error_handler(fn () => print("the library's\n"));
    fread(($pair = socket_pair())[0], 1);
    restore_error_handler();
};
set_error_handler(fn () => print("the program's\n"));
phasync::run(function () use ($library) {
    show_error(fn () => phasync::run($library, timeout: 0.01));
    trigger_error('after a nested run()');
    phasync::cancel(phasync::go($library));
    phasync::sleep();
    trigger_error('after a coroutine');
    phasync::run(fn () => set_error_handler(fn () => print("one that is meant to stay\n")));
    trigger_error('after a run() that has ended well');
    restore_error_handler();
});
show_error(fn () => phasync::run($library, timeout: 0.01));
trigger_error('after the outermost run()');
?>
--EXPECTF--
phasync\TimeoutException: %s
the program's
the program's
one that is meant to stay
phasync\TimeoutException: %s
the program's
