--TEST--
A Server inside a run(), and a handler that sends its reply by itself
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

use phasync\Http\{Options, Request, Response, Server};

$kept = null;
$handler = function (Request $request) use (&$kept) {
    $kept = $request;
    if ($request->path === '/') {
        usleep(50_000);
        return new Response('from ' . (getmypid() === $GLOBALS['parent'] ? 'here' : 'a worker'));
    }
    $exchange = $request->exchange();
    $exchange->cancelOnLeave = false;
    $exchange->begin(201, ['A: 1', 'A: 2'], 'Made');
    if ($request->path === '/pushed') {
        $exchange->push('a') && $exchange->write('b') && $exchange->finish();
    } else {
        while ($exchange->write('again')) usleep(1000);
    }
    usleep(1000);
    say("$request->path goes on");
    return null;
};
$parent = getmypid();
$address = fn (Server $server) => strtr($server->urls[0], ['http:' => 'tcp:']);

phasync::run(function () use ($handler, $address) {
    $server = new Server($handler, new Options(listen: '0', static: __DIR__));
    $running = phasync::go($server->run(...));
    $client = connect($address($server));
    fwrite($client, "GET /pushed HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n");
    $reply = wire($client);
    fread($client = ask(connect($address($server)), '/endless'), 1);
    $client = ask(connect($address($server)), '/');
    say(reply($client) . "\n$reply");
    ask($client, '/');
    $server->stop();
    say(reply($client));
    $client = null;
    phasync::await($running);
    show_error($server->run(...));
});
say("$kept->path {$kept->header('host')} {$kept->ip()}");
show_error(fn () => $kept->body());

foreach ([0, 2] as $workers) {
    phasync::run(function () use ($handler, $address, $workers) {
        $server = new Server($handler, new Options(listen: '0', workers: $workers));
        $running = phasync::go($server->run(...));
        reply($client = ask(connect($address($server)), '/'));
        ask($client, '/');
        phasync::cancel($running);
        say(strtok(reply($client), '(') . '| ' . json_encode(@stream_socket_client($address($server)) === false));
    });
}
say(count(children_of(getmypid())) . ' children');
show_leftovers();
show_error(fn () => new Options(maxStreams: 0));
show_error(fn () => new Options(watch: true));

$request = new Request('POST', '/a?b=c', ['Content-Type' => 'application/x-www-form-urlencoded', 'Cookie' => ['d=e', 'f=g']], 'h=i');
say(json_encode([$request->path, $request->parameters(), $request->cookies(), $request->form(), $request->body(), $request->ip()]));
say(json_encode(Response::json(1.0, headers: ['X' => 'a'])->withHeaders(['x' => 'b'])->headers));
?>
--EXPECTF--
/pushed goes on
/endless goes on
200 from here
HTTP/1.1 201 Made|A: 1|A: 2|Content-Type: text/plain; charset=utf-8|Vary: Accept-Encoding|Transfer-Encoding: chunked|Connection: close||1|a|1|b|0||
200 from here (last)
LogicException: A Server runs only once: make a new one
/ test 127.0.0.1
LogicException: The request has ended, or no server made it
200 from here | true
200 from a worker%s| true
0 children
loop empty
ValueError: --max-streams must be from 1 to 10000
ValueError: --watch, --max-requests and --max-memory replace workers, so --workers must be 1 or more
["\/a",{"b":"c"},{"d":"e","f":"g"},{"h":"i"},"h=i",null]
{"Content-Type":"application\/json","x":"b"}
