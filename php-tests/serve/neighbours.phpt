--TEST--
One request leaves nothing for the next, and cannot hold it up
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$app = <<<'PHP'
    $perFiber = new WeakMap();
    $kept = null;
    define('LEVELS', error_reporting());
    // The application's own hog, outside any request.
    phasync::go(function () {
        foreach (Topic::subscribe('hog') as $_) while (true);
    });
    return function (Request $request) use ($perFiber, &$kept) {
        $seen = [ob_get_level(), set_error_handler(null), restore_error_handler() && error_reporting() === LEVELS, $perFiber[Fiber::getCurrent()] ?? null, $kept === Fiber::getCurrent()];
        (error_get_last() || json_last_error() || @strtok(' ')) && $seen[] = 'a last error or cursor';
        match ($request->path) {
            '/buffer' => ob_start() && print('left in the buffer'),
            '/handler' => set_error_handler(fn () => true),
            '/reporting' => error_reporting(0),
            '/errors' => [@trigger_error('x'), json_decode('{'), strtok('a b', ' ')],
            '/weak' => $perFiber[Fiber::getCurrent()] = 'of another user',
            '/keep' => $kept = Fiber::getCurrent(),
            '/cancel' => phasync::cancel(Fiber::getCurrent()),
            '/callback' => array_map(function () { while (true); }, [1]),
            '/template' => ob_start() && (function () { while (true); })(),
            '/fork' => $seen = phasync::fork(fn () => [$request->header('host'), is_iterable(Topic::subscribe('a')), Topic::publish('a', 'b')]),
            '/hog' => Topic::publish('hog', ''),
            '/wait' => usleep(1),
            '/' => null,
        };
        return Response::json($seen);
    };
    PHP;
$server = new Served($app, '--timeout', '0.3');
$paths = ['/buffer', '/handler', '/reporting', '/errors', '/weak', '/keep', '/cancel', '/wait', '/'];
$client = $server->send(implode('', array_map(fn ($path) => "GET $path HTTP/1.1\r\nHost: a\r\n\r\n", $paths)));
say(json_encode(array_count_values(array_map(fn () => reply($client), $paths))));

// No switch is allowed in these, so the server gets no turn until they are stopped.
foreach (['/callback', '/template'] as $path) {
    say(reply(ask($client, $path)) . ' | ' . $server->program->expect('(Stopped.*)') . ' | ' . reply(ask($client, '/')));
}
say(reply(ask($client, '/fork')));
reply(ask($client, '/hog'));
say(reply(ask($client, '/wait')));
$client = null;
echo preg_replace('/^    .*\n/m', '', $server->stop());

// Each reply is its own request's, whatever waits, hogs and leaves beside it.
$server = new Served(<<<'PHP'
    return function (Request $request) {
        $until = hrtime(true) + mt_rand(0, 40) * 30_000;
        match (mt_rand(0, 3)) { 0 => usleep(mt_rand(0, 2000)), 1 => phasync::yield(), default => null };
        while (mt_rand(0, 99) > 0 && hrtime(true) < $until);
        $text = "$request->query {$request->header('x-user')} {$request->body()}";
        return new Response(mt_rand(0, 1) ? $text : str_split($text, 1000), 200, ['Content-Length' => strlen($text)]);
    };
    PHP);
$right = 0;
phasync::run(function () use ($server, &$right) {
    foreach (range(1, 50) as $user) {
        phasync::go(function () use ($server, $user, &$right) {
            for ($client = connect($server->address), $n = 0; $n < 40; $n++) {
                $body = str_repeat("$user.$n;", $n % 10 === 0 ? 20_000 : 1);
                fwrite($client, "POST /?$n HTTP/1.1\r\nHost: a\r\nX-User: $user\r\nContent-Length: " . strlen($body) . "\r\n\r\n$body");
                $n % 8 === 7 ? $client = connect($server->address) : $right += (int) (reply($client) === "200 $n $user $body");
            }
        });
    }
});
say("$right right");
echo $server->stop();
?>
--EXPECT--
{"200 [0,null,true,null,false]":9}
504 Gateway Timeout | Stopped at the timeout of 0.3 s | 200 [0,null,true,null,false]
504 Gateway Timeout | Stopped at the timeout of 0.3 s | 200 [0,null,true,null,false]
200 ["test",true,null]
200 [0,null,true,null,false]
1750 right
