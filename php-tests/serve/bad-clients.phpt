--TEST--
A bad request gets its status and a close, and nothing after it is taken for a request
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$server = new Served('return fn (Request $request) => new Response(strlen($request->body()) . " bytes");', '--max-body', '1M');
$post = "POST / HTTP/1.1\r\nHost: a\r\n";
$much = str_repeat('a', 8 << 20);
foreach ([
    'not HTTP' => "\x16\x03\x01\x02\x00\x01",
    'words' => "hello there\r\n",
    'no Host' => "GET / HTTP/1.1\r\n\r\n",
    'two Hosts' => "{$post}Host: a\r\n\r\n",
    'space before a colon' => "{$post}Content-Length : 1\r\n\r\na",
    'folded' => "{$post}A: b\r\n c\r\n\r\n",
    'bare CR' => "{$post}A: b\rC: d\r\n\r\n",
    'NUL' => "{$post}A: b\0\r\n\r\n",
    'NUL in the target' => "GET /\0 HTTP/1.1\r\nHost: a\r\n\r\n",
    'two lengths' => "{$post}Content-Length: 1\r\nContent-Length: 2\r\n\r\nab",
    'plus' => "{$post}Content-Length: +1\r\n\r\na",
    'minus' => "{$post}Content-Length: -1\r\n\r\n",
    'length and coding' => "{$post}Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
    'unknown coding' => "{$post}Transfer-Encoding: zip\r\n\r\n",
    'chunk size overflows' => "{$post}Transfer-Encoding: chunked\r\n\r\n10000000000000001\r\na\r\n0\r\n\r\n",
    'many headers' => $post . str_repeat("A: b\r\n", 101) . "\r\n",
    'long header' => "{$post}A: $much",
    'long target' => "GET /$much",
    'declared body' => "{$post}Content-Length: 9000000\r\n\r\n$much",
    'expected body' => "{$post}Content-Length: 9000000\r\nExpect: 100-continue\r\n\r\n",
    'chunked body' => "{$post}Transfer-Encoding: chunked\r\n\r\n" . chunk_split("1000\r\n" . implode("1000\r\n", str_split($much, 4096)), 4102),
] as $name => $request) {
    $client = connect($server->address);
    $request .= "GET / HTTP/1.1\r\nHost: a\r\n\r\n";
    $reset = @fwrite($client, $request) === strlen($request) ? '' : ', after a reset';
    say("$name: " . reply($client) . ', ' . reply($client) . $reset);
}
say(reply($server->send("{$post}Content-Length: 1048576\r\n\r\n" . substr($much, 0, 1 << 20))));

// Requests come faster than their replies are taken: the server stops reading.
[$worker] = $server->workers();
$before = resident_megabytes($worker);
$flood = connect($server->address);
stream_set_timeout($flood, 0, 300_000);
$requests = str_repeat("GET / HTTP/1.1\r\nHost: a\r\n\r\n", 1000);
for ($sent = 0; $sent < 3000 && @fwrite($flood, $requests) === strlen($requests); $sent++);
say(json_encode([$sent < 3000, resident_megabytes($worker) - $before < 4, $server->get('/'), reply($flood)]));
fclose($flood);
echo $server->stop();
?>
--EXPECT--
not HTTP: 400 Bad Request (last), closed
words: 400 Bad Request (last), closed
no Host: 400 Bad Request (last), closed
two Hosts: 400 Bad Request (last), closed
space before a colon: 400 Bad Request (last), closed
folded: 400 Bad Request (last), closed
bare CR: 400 Bad Request (last), closed
NUL: 400 Bad Request (last), closed
NUL in the target: 400 Bad Request (last), closed
two lengths: 400 Bad Request (last), closed
plus: 400 Bad Request (last), closed
minus: 400 Bad Request (last), closed
length and coding: 400 Bad Request (last), closed
unknown coding: 501 Not Implemented (last), closed
chunk size overflows: 400 Bad Request (last), closed
many headers: 431 Request Header Fields Too Large (last), closed
long header: 431 Request Header Fields Too Large (last), closed
long target: 414 URI Too Long (last), closed
declared body: 413 Payload Too Large (last), closed
expected body: 413 Payload Too Large (last), closed
chunked body: 413 Payload Too Large (last), closed
200 1048576 bytes
[true,true,"200 0 bytes","200 0 bytes"]
