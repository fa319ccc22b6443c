--TEST--
Statuses and times in the metrics, trace ids in the logs, and the signals of PHP-FPM
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

$logs = new_directory();
$app = 'return function (Request $request) {
    $request->path === "/slow" && usleep(30_000);
    return $request->path === "/fail" ? throw new Exception("failed") : new Response(getmypid() . " " . $request->ip());
};';
$flags = ['--access-log', "$logs/access", '--error-log', "$logs/error", '--static', site(['a.txt' => 'a']), '--trusted-proxy', '127.0.0.1', '--user', unprivileged()];
$server = new Served($app, '--metrics', '0', '--control', new_directory() . '/control', ...$flags);
$metrics = $server->program->expect('Metrics on (\S+)');
array_map($server->get(...), ['/', '/slow', '/a.txt', '/../x y']);
say(explode(' ', $server->curl('/', '-HX-Forwarded-For: [2001:db8::1]'))[1]);
$server->curl('/fail', '-Htraceparent: 00-' . ($id = str_repeat('4b', 16)) . '-00f067aa0ba902b7-01');
$server->curl('/fail', '-Htraceparent: 00-"' . substr($id, 1) . '-00f067aa0ba902b7-01');

$text = preg_replace('/pid="\d+",?/', '', fetch($metrics, '/metrics')[2]);
echo implode(preg_grep('/^phasync_http_responses|le="\+Inf"|_count|histogram/', preg_split('/^/m', $text)));
preg_match('/le="0.025"} (\d+).*seconds_sum{} (\S+)/s', $text, $found);
say('the slow one is counted as such: ' . json_encode($found[1] < 7 && $found[2] >= 0.03));
$traced = fn (string $log) => preg_match_all('/trace_id/', $text = file_get_contents("$logs/$log")) . ' ' . preg_match_all("/ trace_id=$id$|,\"trace_id\":\"$id\"/m", $text);
say($traced('access') . ', ' . $traced('error'));

$worker = $server->get('/');
array_map(fn ($log) => rename("$logs/$log", "$logs/$log.1"), ['access', 'error']);
$server->program->signal(SIGUSR1);
wait_until(fn () => $server->get('/fail') && @file_get_contents("$logs/access") && @file_get_contents("$logs/error"));
say('SIGUSR1 reopens the logs, in the same worker: ' . json_encode($server->get('/') === $worker));
$server->program->signal(SIGUSR2);
wait_until(fn () => $server->get('/') !== $worker);
say('SIGUSR2 reloads');
echo $server->stop();

array_map(unlink(...), ["$logs/access", "$logs/error"]);
$server = new Served($app, '--log-format', 'json', ...$flags);
$server->curl('/fail', "-Htraceparent: 00-$id-00f067aa0ba902b7-01");
echo $server->stop();
say(json_encode(array_map(fn ($log) => json_decode(file("$logs/$log")[0])->trace_id === $id, ['access', 'error'])));
?>
--EXPECT--
2001:db8::1
phasync_http_responses_total{code="200"} 4
phasync_http_responses_total{code="400"} 1
phasync_http_responses_total{code="500"} 2
# TYPE phasync_http_request_duration_seconds histogram
phasync_http_request_duration_seconds_bucket{le="+Inf"} 7
phasync_http_request_duration_seconds_count{} 7
the slow one is counted as such: true
1 1, 1 1
SIGUSR1 reopens the logs, in the same worker: true
SIGUSR2 reloads
[true,true]
