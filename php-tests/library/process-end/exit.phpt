--TEST--
exit(), a fatal error and the memory limit end the process as usual while others are parked
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

$endings = [
    'exit(3);',
    'phasync::task((function () { yield; exit(4); })()); phasync::sleep(INF);',
    'eval("function twice() {} function twice() {}");',
    'ini_set("memory_limit", "8M"); str_repeat("x", 16 << 20);',
];
foreach ($endings as $ending) {
    [$output, $status] = run_php('
        phasync::channel($read, $write, 1);
        register_shutdown_function(fn() => phasync::run(function () use ($read, $write) {
            phasync::sleep(0.001);
            $write->write("shutdown ran");
            echo $read->read(1);
        }));
        phasync::run(function () use ($read) {
            [$near, $far] = socket_pair();
            phasync::go(fn() => phasync::readable($near));
            phasync::go(fn() => print("the old loop took: " . $read->read()));
            phasync::task((fn() => yield phasync\Op::sleep(INF))());
            phasync::go(fn() => phasync::scope(function () {
                try {
                    phasync::sleep(INF);
                } finally {
                    phasync::shield(fn() => phasync::sleep(0.001));
                    echo "waited after the end";
                }
            }));
            foreach ([phasync::go(...), phasync::run(...), fn($fn) => phasync::task((fn() => yield $fn())())] as $start) {
                phasync::go(function () use ($start) {
                    try {
                        phasync::sleep(INF);
                    } finally {
                        $start(fn() => phasync::sleep(0.001) ?? print("waited after the end"));
                    }
                });
            }
            phasync::sleep(0.001);
            phasync::go(function () { ' . $ending . ' });
        });
    ', '-d', 'fatal_error_backtraces=0');
    echo "$status: ", trim($output), "\n";
}
?>
--EXPECTF--
3: shutdown ran
4: shutdown ran
255: Fatal error: Cannot redeclare %Stwice()%s
shutdown ran
255: Fatal error: Allowed memory size of %s
shutdown ran
