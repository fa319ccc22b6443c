--TEST--
socket_connect() to a listener whose backlog is full gives up by SO_SNDTIMEO
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

foreach (['Unix' => [AF_UNIX, "\0phasync" . getmypid()], 'TCP' => [AF_INET, '127.0.0.1']] as $name => [$domain, $host]) {
    compare($name, function () use ($domain, $host) {
        socket_bind($server = socket_create($domain, SOCK_STREAM, 0), $host);
        socket_listen($server, 0);
        socket_getsockname($server, $_, $port);
        socket_connect($first = socket_create($domain, SOCK_STREAM, 0), $host, $port);
        socket_set_option($second = socket_create($domain, SOCK_STREAM, 0), SOL_SOCKET, SO_SNDTIMEO, ['sec' => 0, 'usec' => 30_000]);
        meanwhile();
        return [@socket_connect($second, $host, $port), socket_last_error($second)];
    });
}
?>
--EXPECT--
Unix parks: [false,11]
TCP parks: [false,115]
