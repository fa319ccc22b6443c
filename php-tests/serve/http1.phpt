--TEST--
HTTP/1.0 and 1.1 as ordinary clients speak them
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$server = new Served(<<<'PHP'
    return fn (Request $request) => match ($request->path) {
        '/about' => Response::json([$request->method, $request->path, $request->query, $request->protocol(), $request->header('HOST'),
            $request->header('x-a'), $request->header('absent'), $request->cookies(), $request->parameters()]),
        '/headers' => Response::json($request->headers()),
        '/echo' => new Response($request->body()),
        '/stream' => new Response(['a', '', 'bc']),
        '/status' => new Response('body', (int) $request->query),
        '/cookies' => new Response('', 200, ['Set-Cookie' => ['a=1', 'b=2'], 'X-Number' => 7], 'Fine'),
        '/wrong-length' => new Response('four', 200, ['Content-Length' => $request->query, 'Transfer-Encoding' => 'chunked']),
        '/wrong-stream' => new Response(['ab', 'cd'], 200, ['Content-Length' => $request->query]),
        '/slow' => new Response('slow' . usleep(150_000)),
        default => new Response($request->path),
    };
    PHP);
$get = fn (string $target, string $method = 'GET') => "$method $target HTTP/1.1\r\nHost: a\r\n\r\n";
$last = "GET /last HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n";
$show = fn (string $name, string $wire) => say("$name: " . str_replace(['Content-Type: text/plain; charset=utf-8|', 'Vary: Accept-Encoding|'], '', $wire));

say($server->curl('/about?a[]=1&b=%20', '-H', 'X-A: 1', '-H', 'x-a:  2 ', '-H', 'Host: h', '-H', 'Cookie: a=1; b=%41', '-H', 'Cookie: a=2'));
say(reply($server->send("\r\n\r\nGET http://b:1/about?q HTTP/1.1\r\nHost: a\r\n\r\n")));
say(reply($server->send("GET /headers HTTP/1.0\nb: 1\nA:\nB: 2:3\n\n")));
say($server->curl('/a', '-w', ' %{num_connects} ', "$server->url/b"));
$show('1.0', $server->raw("GET /a HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\nGET /stream HTTP/1.0\r\nConnection: keep-alive\r\n\r\n"));
$show('pipelined', $server->raw($get('/slow') . $get('/stream') . $last));
$show('HEAD', $server->raw($get('/abc', 'HEAD') . $get('/stream', 'HEAD') . $last));
$show('no body', $server->raw($get('/status?204') . $get('/status?304') . $last));
$show('cookies', $server->raw($get('/cookies') . $last));
$show('wrong length', $server->raw($get('/wrong-length?1') . $get('/wrong-length?9') . $last));
$show('short stream', $server->raw($get('/wrong-stream?9') . $last));
$show('long stream', $server->raw($get('/wrong-stream?3') . $last));

file_put_contents("$server->directory/body", $body = random_bytes(3 << 20));
foreach (['Expect: 100-continue', 'Transfer-Encoding: chunked'] as $header) {
    say("$header: " . json_encode($server->curl('/echo', '-H', $header, '--expect100-timeout', '100', '--data-binary', "@$server->directory/body") === $body));
}

$smuggled = $get('/smuggled');
$show('unread', $server->raw("POST /a HTTP/1.1\r\nHost: a\r\nContent-Length: " . strlen($smuggled) . "\r\n\r\n$smuggled$last"));
$long = str_repeat($smuggled, 100_000);
$show('unread and long', $server->raw("POST /a HTTP/1.1\r\nHost: a\r\nContent-Length: " . strlen($long) . "\r\n\r\n$long$last"));

$client = $server->send($get('/slow') . $get('/slow'));
stream_socket_shutdown($client, STREAM_SHUT_WR);
$show('half-closed', wire($client));
echo preg_replace('/^\S+ \[\d+] | in \/.*|^    .*\n/m', '', $server->stop());
?>
--EXPECT--
["GET","/about","a[]=1&b=%20","HTTP/1.1","h","1, 2",null,{"a":"1","b":"A"},{"a":["1"],"b":" "}]
200 ["GET","/about","q","HTTP/1.1","b:1",null,null,[],{"q":""}]
200 [["b","1"],["A",""],["B","2:3"]] (last)
/b 1 /a 0 
1.0: HTTP/1.1 200 OK|Content-Length: 2|Connection: keep-alive||/aHTTP/1.1 200 OK|Connection: close||abc
pipelined: HTTP/1.1 200 OK|Content-Length: 4||slowHTTP/1.1 200 OK|Transfer-Encoding: chunked||1|a|2|bc|0||HTTP/1.1 200 OK|Content-Length: 5|Connection: close||/last
HEAD: HTTP/1.1 200 OK|Content-Length: 4||HTTP/1.1 200 OK||HTTP/1.1 200 OK|Content-Length: 5|Connection: close||/last
no body: HTTP/1.1 204 No Content||HTTP/1.1 304 Not Modified||HTTP/1.1 200 OK|Content-Length: 5|Connection: close||/last
cookies: HTTP/1.1 200 Fine|Set-Cookie: a=1|Set-Cookie: b=2|X-Number: 7|Content-Length: 0||HTTP/1.1 200 OK|Content-Length: 5|Connection: close||/last
wrong length: HTTP/1.1 200 OK|Content-Length: 4||fourHTTP/1.1 200 OK|Content-Length: 4||fourHTTP/1.1 200 OK|Content-Length: 5|Connection: close||/last
short stream: HTTP/1.1 200 OK|Content-Length: 9||abcd
long stream: HTTP/1.1 200 OK|Content-Length: 3||ab
Expect: 100-continue: true
Transfer-Encoding: chunked: true
unread: HTTP/1.1 200 OK|Content-Length: 2||/aHTTP/1.1 200 OK|Content-Length: 5|Connection: close||/last
unread and long: HTTP/1.1 200 OK|Content-Length: 2|Connection: close||/a
half-closed: HTTP/1.1 200 OK|Content-Length: 4||slowHTTP/1.1 200 OK|Content-Length: 4||slow
GET /wrong-stream?9 from 127.0.0.1: LogicException: The body is not as long as its Content-Length
GET /wrong-stream?3 from 127.0.0.1: LogicException: The body is not as long as its Content-Length
