--TEST--
A route of Laravel's becomes a WebSocket or an event stream after its middleware, and jobs and commands publish to it
--FILE--
<?php
require __DIR__ . '/../support/kept.php';
require __DIR__ . '/../support/laravel.php';

$app = new_directory() . '/app';
output_of(['cp', '-r', __DIR__ . '/../apps/laravel', $app]);
file_put_contents("$app/routes/web.php", <<<'PHP'
    <?php
    use Illuminate\Support\Facades\Route;
    use phasync\Http\{Response, WebSocket};
    use phasync\Topic;

    class Guard
    {
        public function handle($request, $next) { return session()->has('user') ? $next($request) : response('Log in', 401); }
        public function terminate() { error_log('terminated ' . request()->path()); }
    }
    Route::middleware('session')->get('/login', function () { session(['user' => 'ada']); return 'in'; });
    Route::middleware(['session', Guard::class])->group(function () {
        Route::get('/chat', fn () => response()->stream(Response::websocket(function (WebSocket $socket) {
            $socket->subscribe('news');
            $socket->send('hello ' . session('user'));
            while (($text = $socket->receive()) !== null) {
                $text === 'fail' ? throw new DomainException('On purpose') : $socket->send(session('user') . ": $text");
            }
        })->send(...)));
        Route::get('/events', fn () => response()->stream(Response::events(Topic::subscribe('news'))->send(...)));
    });
    PHP);
$library = var_export(realpath(__DIR__ . '/../../php/autoload.php'), true);
file_put_contents("$app/artisan", "<?php require $library;" . '
    try { phasync\Topic::publish("news", $argv[1]); echo "sent\n"; } catch (RuntimeException $e) { echo strtr($e->getMessage(), [__DIR__ => "APP"]), "\n"; }');
file_put_contents("$app/job", '<?php
    pcntl_async_signals(true);
    pcntl_signal(SIGTERM, function () use (&$stops) { $stops = true; });
    echo "job ", PHP_SAPI, " ", json_encode(array_slice($argv, 1)), " in ", getmypid(), "\n";
    while (!$stops) { @unlink(__DIR__ . "/go") ? phasync\Topic::publish("news", "from a job") : usleep(10_000); }
    usleep(100_000);
    echo "job done\n";');
$artisan = fn(string $text, string $in = '') => print output_of(Program::command(($in ?: $app) . '/artisan', $text));

$artisan('early');
// The first request writes the list of providers. The others share a kept boot.
$server = serve_kept($app);
$server->curl('/chat');
$server->stop();
let_files_settle();
$server = Served::with(['opcache.revalidate_freq=0'], "$app/public", '--workers', '2', '--job', "--copies 1 $app/job --queue=a,b 'two words'");
echo $server->program->expect('^(job .*) in'), "\n";
echo $server->curl('/chat'), "\n";
$jar = "$server->directory/jar";
$server->curl('/login', '-c', $jar);
preg_match('/\tsession\t(\S+)/', file_get_contents($jar), $cookie);
echo $server->curl('/chat', '-b', $jar, '-o', '/dev/null', '-w', '%{http_code}'), "\n";
echo $server->python(<<<PY
    for last in ['fail', None]:
        async with websockets.connect(url + '/chat', extra_headers={'Cookie': 'session=$cookie[1]'}) as socket:
            print(await socket.recv(), len(socket.response_headers.get_all('Set-Cookie')), 'cookies')
            await socket.send('hi')
            print(await socket.recv())
            if last:
                await socket.send(last)
                await socket.wait_closed()
                print(socket.close_code)
            else:
                open('$app/go', 'w').close()
                print(await socket.recv())
    PY);

$events = $server->send("GET /events HTTP/1.0\r\nHost: test\r\nCookie: session=$cookie[1]\r\n\r\n");
preg_match_all('/^content-type: (.*)\r/mi', stream_get_line($events, 9999, "\r\n\r\n") . "\r", $types);
echo json_encode($types[1]), "\n";
$other = new_directory();
copy("$app/artisan", "$other/artisan");
$artisan('from another project', $other);
$artisan('from artisan');
echo fgets($events);
fclose($events);
echo $server->program->expect('(terminated events)'), "\n";

echo "-- A job is started again, reloaded and stopped with the server\n";
$server->program->signal(SIGHUP);
$worker = (int) $server->program->expect('^job .* in (\d+)');
$supervisor = (int) explode(' ', explode(') ', file_get_contents("/proc/$worker/stat"))[1])[1];
posix_kill($supervisor, SIGKILL);
echo $server->program->expect('(is started again)'), "\n";
$server->program->expect('^job .* in');
echo preg_replace('/.*Laravel keeps its boot\n/', '', $server->stop());

$server = new Served("$app/public", '--job', "$app/job");
$server->program->expect('^job .* in');
$server->program->signal(SIGKILL);
echo $server->program->expect('job done'), "\n";
echo output_of(Program::command(COMMAND, 'serve', "$app/public", '--listen', '0', '--job', 'missing'));
?>
--EXPECTF--
Nobody can get a message for the topic news: no server of APP runs on this machine, as root, this user or the directory's owner
job cli ["--queue=a,b","two words"]
Log in
426
hello ada 2 cookies
ada: hi
1011
hello ada 2 cookies
ada: hi
from a job
["text\/event-stream"]
Nobody can get a message for the topic news: no server of APP runs on this machine, as root, this user or the directory's owner
sent
data: from artisan
terminated events
-- A job is started again, reloaded and stopped with the server
is started again
job done
job done
phasync: --job 'missing': There is no script missing that can be read, from %s
(exit code 2)
