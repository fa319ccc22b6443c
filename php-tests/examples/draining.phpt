--TEST--
On SIGTERM the example server finishes what it has accepted, and exits with 0
--FILE--
<?php
require __DIR__ . '/../support/http.php';

foreach ([[], ['2']] as $workers) {
    [$server, $address] = start_example('http-server', ...$workers);
    [$idle, $sleeping, $spinning, $halfway] = $all = array_map(fn () => connect($address), range(1, 4));
    array_map(fn ($connection) => reply(ask($connection, '/')), $all);
    ask($sleeping, '/sleep?ms=1500');
    ask($spinning, '/spin?ms=1500');
    fwrite($halfway, 'GET / HT');
    $server->signal(SIGTERM);

    echo 'idle: ', reply($idle), "\n", reply($sleeping), "\n", reply($spinning), "\n";
    fwrite($halfway, "TP/1.1\r\n\r\n");
    echo reply($halfway), "\n";
    array_map(fclose(...), $all);
    echo 'exit code ', $server->finish(), ', ', $server->said;
}
?>
--EXPECTF--
idle: closed
200 Slept for 1500 ms (last)
200 Spun for 1500 ms, %d rounds (last)
200 Hello, world! (last)
exit code 0, Listening on %s
idle: closed
200 Slept for 1500 ms (last)
200 Spun for 1500 ms, %d rounds (last)
200 Hello, world! (last)
exit code 0, Listening on %s
