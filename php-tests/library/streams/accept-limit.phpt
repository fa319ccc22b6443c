--TEST--
At the open-file limit Op::accept() backs off, the connections go on, and it recovers
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

use phasync\Op;

phasync::run(function () {
    [$listener, $address] = listen();
    [$near, $far] = socket_pair();
    $client = stream_socket_client("tcp://$address");
    fwrite($client, 'accepted');
    posix_setrlimit(POSIX_RLIMIT_NOFILE, 64, 64);
    $files = [];
    while (($file = @fopen('/dev/null', 'r')) !== false) {
        $files[] = $file;
    }
    $accept = fn(?float $timeout) => phasync::task((fn() => yield Op::accept($listener, $timeout))());

    show_error(fn() => phasync::await($accept(0.06)));
    $cancelled = $accept(null);
    phasync::sleep(0.01);
    phasync::cancel($cancelled);
    show_error(fn() => phasync::await($cancelled));

    $patient = $accept(null);
    echo cpu_time(fn() => phasync::sleep(0.3)) < 0.1 ? "no busy loop\n" : "busy\n";
    fwrite($far, "still served\n");
    echo fgets(phasync::readable($near));
    array_pop($files);
    echo fread(phasync::readable(phasync::await($patient)), 100), "\n";
}, timeout: 20);
show_leftovers();
?>
--EXPECTF--
phasync\TimeoutException: Timed out waiting for a stream at %saccept-limit.php:%d
phasync\CancelledException: The coroutine was cancelled
no busy loop
still served
accepted
loop empty
