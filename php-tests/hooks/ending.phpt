--TEST--
A process ends cleanly while calls are parked
--FILE--
<?php
require __DIR__ . '/../support/parked-calls.php';

end_while_parked(<<<'PHP'
    $certificate = certificate('localhost');
    [$secure, $address] = listen_tls(['local_cert' => $certificate]);
    $far = phasync::go(fn () => stream_socket_accept($secure));
    $context = stream_context_create(['ssl' => ['cafile' => $certificate, 'peer_name' => 'localhost']]);
    $tls = stream_socket_client("tls://$address", context: $context);
    [$silent, $address] = listen();
    flock($holder = fopen($path = temporary_path(), 'w'), LOCK_EX);
    $GLOBALS['kept'] = [phasync::await($far), $silent, $holder, $pair = socket_pair()];
    $curl = curl_init("http://$address/");
    curl_setopt($curl, CURLOPT_PROXY, '');
    return [
        fn () => sleep(1000),
        fn () => fgets($pair[0]),
        fn () => fwrite($pair[0], str_repeat('x', 1 << 20)),
        fn () => fgets($tls),
        fn () => stream_socket_client("tls://$address"),
        fn () => stream_socket_accept($secure),
        fn () => file_get_contents("http://$address/"),
        fn () => curl_exec($curl),
        fn () => flock(fopen($path, 'r'), LOCK_EX),
        fn () => fopen(fifo(), 'r'),
        fn () => exec('exec 2>&-; while echo; do sleep 0.1; done'),
        function () use ($pair) {
            [$read, $none] = [[$pair[0]], null];
            stream_select($read, $none, $none, null);
        },
        function () {
            while (gethostbyname('localhost'));
        },
    ];
    PHP);
?>
--EXPECT--
exit: status 7, shutdown
an uncaught exception: status 255, Fatal error, shutdown
a fatal error: status 255, Fatal error, shutdown
the memory limit: status 255, Fatal error, shutdown
