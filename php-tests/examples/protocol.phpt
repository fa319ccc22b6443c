--TEST--
Both example servers: keep-alive, pipelining, bad requests and vanishing clients
--FILE--
<?php
require __DIR__ . '/../support/http.php';

foreach (['http-server', 'task-server'] as $name) {
    [$server, $address] = start_example($name);
    $connection = connect($address);
    $said = [reply(ask($connection, '/')), reply(ask($connection, '/missing'))];
    $files = open_files($server->id);

    fwrite($connection, "POST / HTTP/1.1\r\nContent-Length: 3\r\n\r\nabcGET /missing HTTP/1.1\r\n\r\nGET / HT");
    array_push($said, reply($connection), reply($connection));
    fwrite($connection, "TP/1.1\r\n\r\n");
    $said[] = reply($connection);

    foreach ([
        "GET / HTTP/1.0\r\n\r\n",
        "GET / HTTP/1.1\r\nConnection: close\r\n\r\n",
        "\x16\x03\x01 nonsense\r\n\r\n",
        "GET / HTTP/1.1\r\nContent-Length: -1\r\n\r\n",
        "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n",
        "POST / HTTP/1.1\r\nContent-Length: 99999999999999999999\r\n\r\n" . str_repeat('x', 200_000),
        "GET / HTTP/1.1\r\nCookie: " . str_repeat('x', 200_000),
    ] as $request) {
        $other = connect($address);
        fwrite($other, $request);
        $said[] = reply($other) . ', ' . reply($other);
        fclose($other);
    }

    // Some hang up and some reset: before a request, within one, and with replies on their way.
    foreach (['', 'GET / HT', str_repeat("GET / HTTP/1.1\r\n\r\n", 2000)] as $sent) {
        foreach ([0, 1] as $reset) {
            $other = connect($address);
            fwrite($other, $sent);
            socket_set_option(socket_import_stream($other), SOL_SOCKET, SO_LINGER, ['l_onoff' => $reset, 'l_linger' => 0]);
            fclose($other);
        }
    }
    $said[] = reply(ask(connect($address), '/'));
    wait_until(fn () => open_files($server->id) === $files);

    $server->signal(SIGKILL);
    $server->finish();
    $said[] = substr_count($server->said, "\n") === 1 ? 'nothing logged' : $server->said;
    echo $said === ($first ?? null) ? 'the same' : implode("\n", $first = $said), "\n";
}
?>
--EXPECT--
200 Hello, world!
404 Not Found
200 Hello, world!
404 Not Found
200 Hello, world!
200 Hello, world! (last), closed
200 Hello, world! (last), closed
400 Bad Request (last), closed
400 Bad Request (last), closed
411 Length Required (last), closed
413 Content Too Large (last), closed
431 Request Header Fields Too Large (last), closed
200 Hello, world!
nothing logged
the same
