--TEST--
When PHP refuses a stack, go() throws and the loop goes on
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

phasync::run(function () {
    $other = phasync::go(fn() => phasync::sleep(0.001) ?? "the others go on\n");
    ini_set('fiber.stack_size', (string) (1 << 60));
    show_error(fn() => phasync::go(fn() => print("never\n")));
    show_error(fn() => phasync::task((fn() => yield print("never\n"))()));
    ini_restore('fiber.stack_size');
    echo phasync::await($other);
});
show_leftovers();
?>
--EXPECTF--
%SException: %sstack%s
%SException: %sstack%s
the others go on
loop empty
