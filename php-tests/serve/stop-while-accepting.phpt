--TEST--
A connection that arrives in the round in which the server stops is served, and so are the requests in hand
--INI--
phasync.disable_hooks=sockets
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

use phasync\Http\{Options, Request, Response, Server};

foreach (range(0, 3) as $rounds) {
    phasync::run(function () use ($rounds) {
        $hasBegun = false;
        $server = new Server(function (Request $request) use (&$hasBegun) {
            $hasBegun = true;
            phasync::sleep(0.05);
            return new Response($request->path);
        }, new Options(listen: '0', control: 'off'));
        $running = phasync::go($server->run(...));
        $address = str_replace('http', 'tcp', $server->urls[0]);
        $clients = [ask(connect($address), '/first')];
        while (!$hasBegun) phasync::sleep(0.001);
        $clients[] = ask(connect($address), '/second');
        for ($round = 0; $round < $rounds; $round++) phasync::sleep(0);
        $server->stop();
        phasync::await($running);
        say(implode(', ', array_map(reply(...), $clients)));
    });
}
?>
--EXPECTF--
200 /first%S, 200 /second%S
200 /first%S, 200 /second%S
200 /first%S, 200 /second%S
200 /first%S, 200 /second%S
