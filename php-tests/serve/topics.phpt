--TEST--
Topics reach event streams and WebSockets in every worker, and a slow subscriber holds up nobody
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$app = <<<'PHP'
    return fn (Request $request) => match ($request->path) {
        '/' => new Response('hello'),
        '/formats' => Response::events(["a\nb\r\nc\rd", '', new Event('e', 'name', '7', 1.5)]),
        '/events' => Response::events(Topic::subscribe('news'), ['X-Worker' => getmypid()]),
        '/socket' => Response::websocket(function (WebSocket $socket) {
            $socket->subscribe('news');
            $socket->receive();
        }),
        '/publish' => (function () use ($request) {
            ['as' => $name, 'count' => $count, 'size' => $size] = $request->parameters() + ['size' => 0];
            for ($n = 0; $n < $count; $n++) Topic::publish('news', str_pad("$name$n", (int) $size));
            return new Response('published');
        })(),
    };
    PHP;
function subscribe(Served $server, &$worker = null)
{
    $client = $server->send("GET /events HTTP/1.0\r\n\r\n");
    $worker = (int) explode('X-Worker: ', stream_get_line($client, 4096, "\r\n\r\n"))[1];
    return $client;
}
$event = fn ($client) => rtrim(substr(stream_get_line($client, 1 << 20, "\n\n"), 6));

$server = new Served($app, '--workers', '3');
say(json_encode($server->curl('/formats', '-w', '%{content_type}')));
for ($clients = []; count($clients) < 3; $clients[$worker] = $client) {
    $client = subscribe($server, $worker);
}
$socket = open_websocket($server, '/socket');
$publishers = array_map(fn ($name) => $server->ask("/publish?as=$name&count=2000"), ['a', 'b', 'c']);
$message = fn ($socket) => stream_get_contents($socket, ord(stream_get_contents($socket, 2)[1]));
foreach ([...$clients, $socket] as $client) {
    for ($next = ['a' => 0, 'b' => 0, 'c' => 0]; array_sum($next) < 6000; $next[$text[0]]++) {
        $text = $client === $socket ? $message($client) : $event($client);
        $text === $text[0] . $next[$text[0]] || die("$text is out of order");
    }
    say('all, in order');
}
$clients = $publishers = $client = $socket = null;
echo $server->stop();

// One publisher at a time, so that the reader that keeps up is never far behind.
$server = new Served($app, '--max-backlog', '2M');
[$reader, $idler, $idleSocket] = [subscribe($server), subscribe($server), open_websocket($server, '/socket')];
for ($round = 0; $round < 60; $round++) {
    $server->get("/publish?as=$round-&count=10&size=50000");
    for ($n = 0; $n < 10; $n++) {
        $event($reader) === "$round-$n" || die("$round-$n is missing");
    }
}
foreach ([$idler, $idleSocket] as $client) {
    say('dropped: ' . json_encode([strlen(@stream_get_contents($client)) < 25_000_000, feof($client)]));
}
say($server->program->expect('(SubscriberDroppedException: .*) in '));

// A request is answered in the middle of a burst.
$crowd = array_map(fn () => subscribe($server), range(1, 200));
$publisher = $server->ask('/publish?as=x&count=1000000');
$event($reader);
say($server->get('/') . ', the burst goes on: ' . json_encode(!has_reply($publisher)));
$crowd = $publisher = $reader = null;
echo preg_replace('/^    .*\n/m', '', $server->stop());

$server = new Served($app, '--ping-interval', '0.1', '--max-long-lived', '1', '--max-concurrency', '1', '--timeout', '0.5');
$client = subscribe($server);
say(json_encode(stream_get_contents($client, 14)) . ', ' . $server->get('/') . ', ' . $server->get('/events'));
echo $server->stop();
?>
--EXPECT--
"data: a\ndata: b\ndata: c\ndata: d\n\ndata: \n\nevent: name\nid: 7\nretry: 1500\ndata: e\n\ntext\/event-stream"
all, in order
all, in order
all, in order
all, in order
dropped: [true,true]
dropped: [true,true]
SubscriberDroppedException: A subscriber of "news" fell too far behind, and was dropped
200 hello, the burst goes on: true
":\n:\n:\n:\n:\n:\n:\n", 200 hello, 503 Service Unavailable
