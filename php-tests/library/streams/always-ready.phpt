--TEST--
A wait on a stream that is always ready lets others run
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

$file = fopen(__FILE__, 'r');
phasync::channel($closed, $write);
$write->close();
$loops = [
    'readable' => fn($go) => phasync::readable($file),
    'writable' => fn($go) => phasync::writable(fopen('php://memory', 'w')),
    'stream' => fn($go) => phasync::stream($file),
    'select on a file' => fn($go) => phasync::select([$file]),
    'select on a closed channel' => fn($go) => phasync::select([$closed]),
];
foreach ($loops as $name => $wait) {
    phasync::run(function () use ($name, $wait) {
        $other = phasync::go(fn() => phasync::sleep(1e-9));
        for ($i = 0; $i < 1000 && !$other->isTerminated(); $i++) {
            $wait($other);
        }
        echo $other->isTerminated() ? '' : "$name starves\n";
    });
}
phasync::run(function () use ($file) {
    $other = phasync::go(fn() => phasync::sleep(1e-9));
    phasync::await(phasync::task((function () use ($file, $other) {
        for ($i = 0; $i < 1000 && !$other->isTerminated(); $i++) {
            $same = (yield phasync\Op::readable($file, 60)) === $file;
        }
        var_dump($other->isTerminated(), $same);
    })()));
    new class($file) {
        function __construct(private $file) {}

        function __destruct()
        {
            for ($i = 0; $i < 200; $i++) {
                phasync::readable($this->file);
            }
            echo "and needs no switch where PHP forbids one\n";
        }
    };
});
show_leftovers();
?>
--EXPECT--
bool(true)
bool(true)
and needs no switch where PHP forbids one
loop empty
