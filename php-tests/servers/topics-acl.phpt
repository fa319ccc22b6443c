--TEST--
Topics work for a Redis user who may only publish and subscribe to them, and an untrusted certificate is named
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

[$address, $secure] = array_column([listen(), listen()], 1);
$pair = key_pair(new_directory(), 'redis');
$redis = new Program([
    'redis-server', '--bind', '127.0.0.1', '--port', $port = explode(':', $address)[1], '--save', '', '--user', 'app', 'on', '>secret', '&phasync*', '+@pubsub',
    '--tls-port', explode(':', $secure)[1], '--tls-cert-file', "$pair.crt", '--tls-key-file', "$pair.key", '--tls-auth-clients', 'no',
]);
$redis->expect('(?i)ready to accept');
$server = new Served('return fn () => Response::events(Topic::subscribe("a"));', '--topics', "redis://app:secret@$address");
stream_get_line($client = $server->send("GET / HTTP/1.0\r\n\r\n"), 4096, "\r\n\r\n");

// Both connections check their line with a PING after 5 s.
wait_until(fn () => preg_match('/cmdstat_ping:.*rejected_calls=[2-9]/', output_of(['redis-cli', '-p', $port, 'info', 'commandstats'])) === 1);
output_of(['redis-cli', '-p', $port, 'publish', 'phasync2:a', "another application's"]);
output_of(['redis-cli', '-p', $port, 'publish', 'phasync:a', 'ours']);
say(stream_get_line($client, 4096, "\n\n"));
fclose($client);
echo $server->stop();
echo output_of(Program::command(COMMAND, 'serve', "$server->directory/app.php", '--listen', '0', '--topics', "rediss://$secure"));
?>
--EXPECTF--
data: ours
phasync: Cannot use Redis at tls://127.0.0.1:%d for --topics: %scertificate verify failed. Its certificate is not trusted: name its authority in openssl.cafile or SSL_CERT_FILE
(exit code 1)
