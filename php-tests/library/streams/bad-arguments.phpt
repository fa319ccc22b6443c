--TEST--
A bad argument to a wait on a stream is an error that names it
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

phasync::run(function () {
    [$open, $closed] = socket_pair();
    fclose($closed);
    foreach (['text', null, $closed, stream_context_create()] as $notStream) {
        show_error(fn() => phasync::readable($notStream));
    }
    show_error(fn() => phasync::writable($open, NAN));
    show_error(fn() => phasync::readable($open, -1));
    show_error(fn() => phasync::stream($open, 0));
    show_error(fn() => phasync::stream($open, 4));

    $poller = phasync::getLoop()->getPoller();
    show_error(fn() => $poller->poll(NAN));
    show_error(fn() => $poller->readable($open, -1));
    show_error(fn() => clone $poller);
    show_error(fn() => $poller->__construct(fn() => 1, fn($slot, $timeout) => null, fn($slot) => true));
    show_error(fn() => serialize($poller));
    var_dump(phasync::readable($open) === $open);
});
show_leftovers();
?>
--EXPECTF--
TypeError: %s$stream%s
TypeError: %s$stream%s
TypeError: %s$stream%s
TypeError: %s$stream%s
ValueError: Argument $timeout must be a number of seconds that is 0 or more
ValueError: Argument $timeout must be a number of seconds that is 0 or more
ValueError: Argument $mode must be phasync::READABLE, phasync::WRITABLE or both
ValueError: Argument $mode must be phasync::READABLE, phasync::WRITABLE or both
ValueError: %s$maxTime%s
ValueError: %s$timeout%s
Error: %sclone%s
Error: %s
Exception: Serialization of '%s' is not allowed
bool(true)
loop empty
