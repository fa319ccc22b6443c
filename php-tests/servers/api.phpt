--TEST--
examples/api.php, on both databases
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

require __DIR__ . '/../support/servers.php';

foreach (['pgsql', 'mysql'] as $driver) {
    putenv('DSN=' . dsn($driver));
    $server = new Served(__DIR__ . '/../../examples/api.php', '--workers', '2');
    $call = fn (string $path, string ...$options) => $server->curl($path, '-w', ' %{http_code}', ...$options);
    $path = $server->curl('/notes', '-d', '{"text": "it\'s; --"}', '-o', '/dev/null', '-w', '%header{location}');
    $replies = [$call($path), $call('/notes'), $call('/notes', '-d', '{'), $call($path, '-X', 'PUT')];
    $replies[] = preg_replace('/.*(\b\d+ 2xx).*/s', '$1', output_of(['h2load', '-n300', '-c3', '-m30', $server->url . $path]));
    $replies = [...$replies, $call($path, '-X', 'DELETE'), $call($path)];
    say(str_replace(basename($path), 'ID', implode(' | ', $replies)) . $server->stop());
}
?>
--EXPECT--
{"id":"ID","text":"it's; --"} 200 | [{"id":"ID","text":"it's; --"}] 200 | {"error":"Send {\"text\": \"...\"}, of up to 10,000 bytes"} 422 | {"error":"No such method"} 405 | 300 2xx |  204 | {"error":"No such note"} 404
{"id":"ID","text":"it's; --"} 200 | [{"id":"ID","text":"it's; --"}] 200 | {"error":"Send {\"text\": \"...\"}, of up to 10,000 bytes"} 422 | {"error":"No such method"} 405 | 300 2xx |  204 | {"error":"No such note"} 404
