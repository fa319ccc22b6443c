--TEST--
HTTP/2 takes the targets that HTTP/1 takes, answers a bad preface, and a 101 has no framing
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$server = new Served('return fn (Request $request) => $request->path === "/socket" ? Response::websocket(fn () => null) : new Response($request->target());');
foreach (['/?f={"a":1}', '/<a>`?<b>', '/?' . str_repeat('"', 200), '/?' . str_repeat('a"', 3000)] as $target) {
    say(json_encode([$server->curl($target, '-g', '--http2-prior-knowledge'), $server->curl($target, '-g')] === [$target, $target]));
}

// Targets that enter the client's table and are then sent by their index, a byte at a time.
$indexed = fn (int $stream, string $field) => http2_frame(1, 5, $stream, "\x82\x86\x01\x01a$field");
$client = $server->send(http2_start());
foreach (["\x44\x05/?a=\"", "\x44\x05/?a=<", "\xbf", "\xbe", "\x00\x05:path\x03/?>"] as $number => $field) {
    array_map(fn ($byte) => fwrite($client, $byte), str_split($indexed(2 * $number + 1, $field)));
    say((string) http2_expect($client, 0));
}
say('GOAWAY ' . bin2hex((string) http2_expect($server->send("PRI * HTTP/2.0\r\n\r\nXX\r\n\r\n"), 7)));

$socket = $server->send("GET /socket HTTP/1.1\r\nHost: a\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n");
preg_match_all('/^[\w-]+(?=:)/m', stream_get_line($socket, 4096, "\r\n\r\n"), $names);
say(implode(' ', $names[0]));
fclose($socket);
fclose($client);
echo $server->stop();
?>
--EXPECT--
true
true
true
true
/?a="
/?a=<
/?a="
/?a=<
/?>
GOAWAY 0000000000000001
Upgrade Sec-WebSocket-Accept Date Connection
