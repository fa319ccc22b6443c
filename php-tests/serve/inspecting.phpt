--TEST--
phasync top, phasync dump and the metrics show a running server, also beside a hog
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$control = new_directory() . '/control';
$app = <<<'PHP'

    #[phasync\Uninterruptible]
    function stubborn(string $until): void { while (!file_exists($until)); }
    $pool = new phasync\Pool(fn () => 1, 3, name: "a \"pool\"\n");
    return fn (Request $request) => new Response((string) match ($request->path) {
        '/wait' => $pool->with(fn () => [error_log('waits'), sleep(100)]),
        '/hog' => (function () { error_log('spins'); while (!file_exists(__DIR__ . '/a')); })(),
        '/stubborn' => [error_log('spins'), stubborn(__DIR__ . '/b')][1],
        '/brief' => strlen(md5(str_repeat('x', 1 << 20))),
        '/timeout' => (function () { try { phasync::awaitFlag($flag = new stdClass(), 0); } catch (Exception $error) { return $error->getMessage(); } })(),
        default => 'hello',
    });
    PHP;
$server = new Served($app, '--control', $control, '--metrics', '0');
$metrics = $server->program->expect('Metrics on (\S+)');
$run = fn (string ...$words) => output_of([PHP_BINARY, COMMAND, ...$words, '--control', $control]);
$grep = fn (string $pattern, string $text) => say(implode("\n", preg_replace('/ +/', ' ', array_map(trim(...), preg_grep("~$pattern~", explode("\n", $text))))) ?: "no $pattern in:\n$text");

say($server->get('/timeout?secret'));
say(sprintf('%o %o', fileperms($control) & 0777, fileperms(glob("$control/*")[0]) & 0777));
foreach ([1, 2] as $_) {
    $waiting[] = $server->ask('/wait?secret');
    $server->program->expect('waits');
}
$grep('wait"|app.php|secret', $run('dump'));
say(json_encode(array_keys(json_decode($run('dump', '--json', (string) $server->program->id), true)[0])));

$text = output_of(['curl', '-s', '--noproxy', '*', "$metrics/metrics"]);
$grep('worker_up|requests_(total|running)\{|pool_lent\{', $text);
$sample = '/^(# (HELP|TYPE) \w+ .+|\w+\{pid="\d+"(,\w+="([^"\\\\]|\\\\.)*")?\} [\d.e+-]+|)$/';
say('malformed: ' . json_encode(preg_grep($sample, explode("\n", $text), PREG_GREP_INVERT)));
say(output_of(['curl', '-s', '--noproxy', '*', "$metrics/other"]));

foreach (['/hog' => 'a', '/stubborn' => 'b'] as $path => $file) {
    $hog = $server->ask($path);
    $server->program->expect('spins');
    $grep("^Server|GET", $run('top', '--interval', '0.3'));
    $grep("$path|a loop", $run('dump'));
    touch("$server->directory/$file");
    reply($hog);
}

// Requests that never wait are charged too.
$top = new Program([PHP_BINARY, COMMAND, 'top', '--control', $control, '--once', '--interval=300ms']);
while (is_running($top->id)) {
    $server->get('/brief');
}
$top->finish();
$grep('% +GET', $top->said);

posix_kill($worker = $server->workers()[0], SIGSTOP);
$grep('answer', $run('top', '--interval', '0.1'));
posix_kill($worker, SIGKILL);
wait_until(fn () => array_diff($server->workers(), [$worker]) !== []);
$server->get('/');
$grep('^Process', $run('dump'));
say(count(glob("$control/*")) . ' socket');
$server->stop();
say(count(glob("$control/*")) . ' sockets');

foreach ([['dump'], ['dump', '--once'], ['top', '--interval', '0']] as $words) {
    say(strtr($run(...$words), "\n", ' '));
}
chmod($control, 0755);
foreach ([['--control', $control], ['--control', 'off', '--metrics', '0'], ['--metrics', 'a:b']] as $flags) {
    say(strtr(output_of(Program::command(COMMAND, 'serve', "$server->directory/app.php", '--listen', '0', ...$flags)), "\n", ' '));
}
?>
--EXPECTF--
200 Timed out waiting for a flag at %s/app.php:10, in scope "GET /timeout"
700 600
2 scopes #%d "GET /wait", #%d "GET /wait"
2 coroutines #%d, #%d: waiting for the end of a sleep for %s s, at %s/app.php:6
sleep() at %s/app.php:6
phasync\Pool->with() at %s/app.php:6
["server","pid","scope"]
# HELP phasync_worker_up Whether the worker has answered in time.
# TYPE phasync_worker_up gauge
phasync_worker_up{pid="%d"} 1
phasync_http_requests_total{pid="%d"} 1
phasync_http_requests_running{pid="%d"} 2
phasync_pool_lent{pid="%d",pool="a \"pool\"\n"} 2
malformed: []
The metrics are at /metrics

Server %d on http://127.0.0.1:%d
%f%c GET /hog
%d %f s GET /hog preempted, in a loop at %s/app.php:7
%d %f s GET /wait waiting for the end of a sleep, in sleep() at %s/app.php:6
%d %f s GET /wait waiting for the end of a sleep, in sleep() at %s/app.php:6
scope #%d "GET /hog"
a loop at %s/app.php:7
Server %d on http://127.0.0.1:%d
%f%c GET /stubborn
%d %f s GET /stubborn running, in a loop at %s/app.php:3
%d %f s GET /wait waiting for the end of a sleep, in sleep() at %s/app.php:6
%d %f s GET /wait waiting for the end of a sleep, in sleep() at %s/app.php:6
scope #%d "GET /stubborn"
a loop at %s/app.php:3
%f%c GET /brief
%d does not answer: it is stopped
Process %d of server %d:
1 socket
0 sockets
phasync: No server has a socket in %s/control. Run this as the server's user, and with its --control (exit code 1)
phasync: phasync dump does not take --once. See --help (exit code 2)
phasync: --interval must be from 0.1 to 10 seconds (exit code 2)
phasync: %s/control is open to other users, and needs mode 700. Name another directory with --control (exit code 1)
phasync: --metrics asks the workers through their sockets, so --control cannot be off (exit code 2)
phasync: --metrics takes HOST:PORT, PORT, :PORT, [::1]:PORT or unix:PATH, not "a:b" (exit code 2)
