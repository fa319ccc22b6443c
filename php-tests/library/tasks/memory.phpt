--TEST--
A sleeping task takes less than 1 KiB
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

function sleeper(): Generator
{
    yield phasync\Op::sleep(0.01);
}

phasync::run(function () {
    $before = memory_get_usage();
    for ($i = 0; $i < 50_000; $i++) {
        phasync::task(sleeper());
    }
    $each = (memory_get_usage() - $before) / 50_000;
    echo $each > 100 && $each < 1024 ? "under 1 KiB\n" : "$each bytes\n";
});
show_leftovers();
?>
--EXPECT--
under 1 KiB
loop empty
