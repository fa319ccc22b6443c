--TEST--
A wait in the finally of a Fiber that is being destroyed does not hold up the exit. This hangs if it does
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

$program = 'require "' . __DIR__ . '/../support/SmallLoop.php";' . <<<'PHP'
    ini_set('default_socket_timeout', '1000');
    [[$near, $far], [$server], [$ready, $peer]] = [socket_pair(), listen(), socket_pair()];
    $cat = proc_open(['cat'], [['pipe', 'r'], ['pipe', 'w']], $pipes);
    fwrite($peer, "what has come is read\n");
    $waits = [
        fn () => print fgets($ready),
        fn () => print shell_exec('sleep 0.2; echo a command runs to its end'),
        fn () => fread($near, 1),
        function () use ($near) { while (!feof($near)) { fgets($near); } },
        fn () => fwrite($far, str_repeat('x', 4 << 20)) && fwrite($far, 'x'),
        fn () => fgets($pipes[1]),
        fn () => stream_socket_accept($server, -1),
        fn () => socket_read(socket_import_stream($ready), 1),
        function () use ($ready) { [$read, $none] = [[$ready], null]; stream_select($read, $none, $none, null); },
        ...array_fill(0, 3000, fn () => fgets($ready)),
    ];
    $loop = new SmallLoop();
    $count = new class { public $ended = 0, $unwound = 0; };
    $loop->manage(function () use ($loop, $waits, $count, &$fibers) {
        foreach ($waits as $wait) {
            $fibers[] = $loop->go(function () use ($wait, $count, $waits) {
                try {
                    Fiber::suspend();
                } finally {
                    try {
                        $wait();
                        $count->ended++;
                    } catch (Throwable $error) {
                        echo $error, "\n";
                    } finally {
                        echo ++$count->unwound === count($waits) ? "$count->ended of $count->unwound have ended\n" : '';
                    }
                }
            });
        }
        ENDING
    });
    PHP;
foreach (['', 'exit(7);', '$fibers = null; echo "the program goes on\n";'] as $ending) {
    [$output, $status] = run_php(str_replace('ENDING', $ending, $program));
    echo $output, "status $status\n";
}
?>
--EXPECT--
what has come is read
a command runs to its end
2 of 3009 have ended
status 0
what has come is read
a command runs to its end
2 of 3009 have ended
status 7
what has come is read
a command runs to its end
2 of 3009 have ended
the program goes on
status 0
