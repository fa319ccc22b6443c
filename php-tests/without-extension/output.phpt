--TEST--
Without the extension, a wait under a buffer that cannot be kept apart is refused
--FILE--
<?php
require __DIR__ . '/../support/setup.php';

phasync::run(function () {
    $other = phasync::go(function () { phasync::sleep(0.01); echo "other\n"; });
    foreach ([phasync::yield(...), fn() => phasync::go(fn() => null), fn() => phasync::await($other)] as $switch) {
        ob_start(fn(string $text) => substr($text, 0, 70) . "\n");
        show_error($switch);
        ob_end_flush();
    }
});
?>
--EXPECT--
LogicException: Cannot wait under an output buffer that has a callback
LogicException: Cannot wait under an output buffer that has a callback
LogicException: Cannot wait under an output buffer that has a callback
other
