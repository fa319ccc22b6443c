--TEST--
Without the extension a descriptor of 1024 or above fails its own waiter, and names the cure
--FILE--
<?php
require __DIR__ . '/../support/setup.php';

phasync::run(function () {
    var_dump(phasync::getLoop()->getPoller() instanceof phasync\PollerInterface);
    [$near, $far] = socket_pair();
    $low = phasync::go(fn() => fgets(phasync::readable($near)));
    $files = array_map(fn() => fopen('/dev/null', 'r'), range(1, 1024));
    [$high, $peer] = socket_pair();
    show_error(fn() => phasync::readable($high));
    show_error(fn() => phasync::select([$high]));
    show_error(fn() => phasync::await(phasync::task((fn() => yield phasync\Op::writable($high))())));
    fwrite($far, "the others go on\n");
    echo phasync::await($low);
});
show_leftovers();
?>
--EXPECTF--
bool(true)
RuntimeException: Cannot wait on descriptor 10%d: stream_select() takes descriptors below 1024 only. Load the phasync extension, which has no such limit
RuntimeException: Cannot wait on descriptor 10%d: %s
RuntimeException: Cannot wait on descriptor 10%d: %s
the others go on
loop empty
