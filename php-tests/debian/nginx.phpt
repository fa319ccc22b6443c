--TEST--
The server behind nginx, as the manual sets that up
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$directory = new_directory();
chmod($directory, 0o755);
$server = new Served(<<<'PHP'
    return fn (Request $request) => match ($request->path) {
        '/events' => Response::events(Topic::subscribe('a')),
        '/socket' => Response::websocket(fn (WebSocket $socket) => Topic::publish('a', $socket->receive())),
        '/wait' => (function () { try { echo "waiting\n"; sleep(100); } finally { echo "cancelled\n"; } })(),
        default => new Response("{$request->ip()} {$request->scheme()} {$request->header('host')} " . md5($request->body())),
    };
    PHP, '--listen', "unix:$directory/app.sock", '--trusted-proxy', 'unix');

[$held, $address] = listen();
fclose($held);
preg_match('/```nginx\n(.*?)```/s', file_get_contents(__DIR__ . '/../../docs/deploying.md'), $manual);
$site = preg_replace(['/server 10\.0\.0\.11.*/', '/server 10\.0\.0\.12.*/', '/listen 80;/'], ["server $server->url;", '', "listen $address;"], $manual[1]);
$temporary = implode(' ', array_map(fn ($kind) => "{$kind}_temp_path $directory/$kind;", ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi']));
file_put_contents("$directory/nginx.conf", "daemon off; master_process off; pid $directory/pid; events {} http { access_log off; $temporary $site }");
$nginx = new Program([is_file('/usr/sbin/nginx') ? '/usr/sbin/nginx' : 'nginx', '-e', 'stderr', '-c', "$directory/nginx.conf"]);
wait_until(fn () => @stream_socket_client("tcp://$address"));

file_put_contents("$directory/body", $body = random_bytes(900_000));
$reply = output_of(['curl', '-s', '--noproxy', '*', '-H', 'X-Forwarded-For: 192.0.2.1', '-H', 'X-Forwarded-Proto: https', '--data-binary', "@$directory/body", "http://$address/"]);
say(strtr($reply, [md5($body) => 'the body', $address => 'HOST']));

stream_get_line($events = ask(connect("tcp://$address"), '/events'), 4096, "\r\n\r\n");
echo $server->python("async with websockets.connect('ws://$address/socket') as ws:\n    await ws.send('through nginx')\n    await ws.wait_closed()");
say(fgets($events) ? trim(fgets($events)) : 'no event');

$client = ask(connect("tcp://$address"), '/wait');
$server->program->expect('waiting');
$client = $events = null;
say($server->program->expect('cancelled'));

[$old] = $server->workers();
$server->program->signal(SIGHUP);
do {
    $report = output_of(['h2load', '--h1', '-n500', '-c10', "http://$address/"]);
} while (str_contains($report, '500 2xx') && is_running($old));
say(str_contains($report, '500 2xx') ? 'a reload loses nothing' : $report);
$nginx = null;
echo $server->stop();
?>
--EXPECT--
127.0.0.1 http HOST the body
data: through nginx
cancelled
a reload loses nothing
