--TEST--
A stop or a reload tells each kind of connection, and loses no request
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$app = <<<'PHP'
    return fn (Request $request) => match ($request->path) {
        '/' => new Response('VERSION'),
        '/slow' => new Response('slow' . !print("begun\n") . usleep(300_000)),
        '/stream' => new Response((function () { yield 'a'; usleep(300_000); yield 'b'; })()),
        '/forever' => sleep(100 * print("begun\n")),
        '/events' => Response::events(Topic::subscribe('none')),
        '/socket' => Response::websocket(fn (WebSocket $socket) => $socket->receive()),
    };
    PHP;
foreach (['stop' => SIGTERM, 'reload' => SIGHUP] as $name => $signal) {
    $server = new Served($app);
    reply($idle = $server->ask('/'));
    http2_expect($http2 = $server->send(http2_start('/')), 0);
    $socket = open_websocket($server, '/socket');
    stream_get_line($events = $server->ask('/events'), 4096, "\r\n\r\n");
    stream_get_line($stream = $server->ask('/stream'), 4096, "\r\n\r\n");
    $slow = $server->ask('/slow');
    $server->program->expect('begun');
    $server->program->signal($signal);
    say("$name: " . bin2hex(stream_get_contents($socket)));
    say(implode(', ', [bin2hex(http2_expect($http2, 7)), substr(reply($slow), 0, 8), wire($events), wire($stream), reply($idle)]));
    $idle = $http2 = $socket = $events = $stream = $slow = null;
    echo $server->stop();
}

$server = new Served($app, '--drain', '0.5');
[$forever, $socket] = [$server->ask('/forever'), open_websocket($server, '/socket')];
$server->program->expect('begun');
reply($busy = $server->ask('/'));
$server->program->signal(SIGTERM);
fread($socket, 1);
say(reply(ask($busy, '/')));
wait_until(fn () => !@stream_socket_client($server->address));
say(reply($forever));
echo $server->stop();

$server = new Served(strtr($app, ['VERSION' => 'one']), '--workers', '2');
$load = new Program(['h2load', '--h1', '-c8', '-D100', "$server->url/"]);
foreach (['two', 'six'] as $version) {
    $old = $server->workers();
    $server->write(strtr($app, ['VERSION' => $version]));
    $server->program->signal(SIGHUP);
    // Both a connection that is kept and new ones.
    for ($kept = null, $replies = []; array_filter($old, is_running(...)) !== [];) {
        $replies[] = $reply = reply(ask($kept ??= connect($server->address), '/'));
        $kept = str_ends_with($reply, '(last)') ? null : $kept;
        $replies[] = $server->get('/');
    }
    say(json_encode(preg_grep('/^200 /', $replies, PREG_GREP_INVERT)) . ' ' . $server->get('/'));
}
$load = $kept = null;
foreach (['return (', 'return 7;', 'throw new Exception("no database");'] as $broken) {
    $server->write($broken);
    $server->program->signal(SIGHUP);
    $server->program->expect('(?i)reload');
    say($server->get('/'));
}
echo $server->stop();
?>
--EXPECT--
stop: 880203e9
7fffffff00000000, 200 slow, 0||, 1|a|1|b|0||, closed
reload: 880203e9
7fffffff00000000, 200 slow, 0||, 1|a|1|b|0||, closed
200 VERSION (last)
503 Service Unavailable (last)
[] 200 two
[] 200 six
200 six
200 six
200 six
