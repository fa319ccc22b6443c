--TEST--
Op::accept() outlasts clients that fail their handshake, and knows an error in any language
--FILE--
<?php
require __DIR__ . '/../../support/hooks.php';

phasync::run(function () {
    [$server, $address] = listen_tls(['local_cert' => $certificate = certificate('localhost')]);
    $task = phasync::task((fn () => fwrite(yield phasync\Op::accept($server), 'hello'))());
    fwrite($plain = stream_socket_client("tcp://$address"), "GET / HTTP/1.0\r\n\r\n");
    fclose(stream_socket_client("tcp://$address"));
    $code = 'echo fread(stream_socket_client($argv[1], context: stream_context_create(["ssl" => ["cafile" => $argv[2], "peer_name" => "localhost"]])), 5);';
    $client = proc_open([PHP_BINARY, '-r', $code, "tls://$address", $certificate], [1 => ['pipe', 'w']], $pipes);
    phasync::await($task);
    echo stream_get_contents($pipes[1]), "\n";
});

putenv('LANGUAGE=de');
setlocale(LC_ALL, 'C.UTF-8');
echo posix_strerror(110), "\n";
phasync::run(function () {
    [$server, $address] = listen();
    echo phasync\Internal\Io\Listener::accept($server)->name, "\n";
    [$limits, $client] = [posix_getrlimit(), stream_socket_client("tcp://$address")];
    posix_setrlimit(POSIX_RLIMIT_NOFILE, 3, $limits['hard openfiles']);
    echo phasync\Internal\Io\Listener::accept($server)->name, "\n";
    posix_setrlimit(POSIX_RLIMIT_NOFILE, $limits['soft openfiles'], $limits['hard openfiles']);
    fwrite($accepted = stream_socket_accept($server), 'x');
    show_error(fn () => phasync::await(phasync::task((fn () => yield phasync\Op::accept($client))())));
});
?>
--EXPECTF--
hello
Die Wartezeit für die Verbindung ist abgelaufen
Empty
Exhausted
RuntimeException: stream_socket_accept(): Accept failed: Das Argument ist ungültig
