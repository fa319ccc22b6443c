--TEST--
After pcntl_fork() in a coroutine the child leaves the parent's events alone
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

phasync::run(function () {
    [$a, $aPeer] = socket_pair();
    [$b, $bPeer] = socket_pair();
    [$c, $cPeer] = socket_pair();
    $parent = getmypid();
    $report = fn($stream) => print((getmypid() === $parent ? 'parent' : 'child') . ' read ' . fgets($stream));
    phasync::go(function () use ($a, $report) {
        try {
            $report(phasync::readable($a));
        } finally {
            phasync::yield();
        }
    });
    $selecting = phasync::go(fn() => $report(phasync::select([$b, $c])));
    phasync::sleep(0.001);

    $child = pcntl_fork();
    if ($child === 0) {
        fwrite($aPeer, "a\n");
        [$own, $ownPeer] = socket_pair();
        phasync::go(function () use ($ownPeer) {
            phasync::sleep(0.005);
            fwrite($ownPeer, "its own\n");
        });
        $report(phasync::readable($own));
        echo phasync\Internal\Loop::$core->countPolled(), " waits in the child\n";
        exit(7);
    }
    // In a foreign Fiber the call blocks, so the parent polls only after the child has gone.
    (new Fiber(function () use ($child) {
        pcntl_waitpid($child, $status);
        echo 'child ended with ', pcntl_wexitstatus($status), "\n";
    }))->start();
    phasync::sleep(0.001);
    fwrite($cPeer, "c\n");
    phasync::await($selecting);
}, timeout: 20);
show_leftovers();
?>
--EXPECT--
child read its own
0 waits in the child
child ended with 7
parent read a
parent read c
loop empty
