--TEST--
Xdebug chooses the pool, and its triggers start a session or a profile for one request; APCu is shared, and FFI restricted
--FILE--
<?php
require __DIR__ . '/../support/pages.php';
require __DIR__ . '/../support/xdebug.php';

function is_waiting(mixed $listener): string
{
    return json_encode(has_reply($listener));
}

$root = site([
    'index.php' => "\n\$word = 'before';\nfunction profiled() {}\nprofiled();\necho \$word;",
    'where.php' => 'echo trim(file_get_contents("/proc/self/comm")) === "phasync-page" ? "pool" : "worker";',
    'ffi.php' => 'try { FFI::cdef(); echo "allowed"; } catch (FFI\Exception) { echo "restricted"; }',
    'count.php' => 'usleep(20_000); apcu_add("n", 0); echo apcu_inc("n");',
]);
[$ide, $address] = listen();
$xdebug = [
    'zend_extension=xdebug', 'opcache.jit=disable', 'opcache.jit_buffer_size=0', 'xdebug.client_host=127.0.0.1',
    'xdebug.client_port=' . explode(':', $address)[1], 'xdebug.connect_timeout_ms=5000', 'xdebug.use_compression=0',
    'xdebug.output_dir=' . ($profiles = new_directory()), 'xdebug.profiler_output_name=%u',
];

foreach ([['off'], ['develop'], ['develop', '--isolation=isolate']] as $case) {
    $server = Served::with([...$xdebug, "xdebug.mode=$case[0]"], $root, '--workers', '2', ...array_slice($case, 1));
    say(implode(' ', $case) . ': ' . $server->get('/where.php') . ', ' . substr_count($server->program->said, 'since Xdebug cannot') . ' in the log');
    $server->stop();
}
$server = Served::with([...$xdebug, 'xdebug.mode=develop'], 'return Handler::directory(' . var_export($root, true) . ');');
say('Handler::directory(): ' . $server->get('/where.php') . $server->stop());

$server = Served::with([...$xdebug, 'xdebug.mode=debug', 'max_execution_time=1'], $root, '--timeout=0.5', '--watchdog=1');
say('without a trigger: ' . $server->get('/') . ', ' . is_waiting($ide));
foreach (["/?XDEBUG_TRIGGER=1 HTTP/1.1\r\n" => 1_500_000, "/ HTTP/1.1\r\nCookie: XDEBUG_SESSION=ide\r\n" => 0] as $start => $pause) {
    $client = $server->send("GET {$start}Host: test\r\n\r\n");
    $session = stream_socket_accept($ide, 30);
    $isOfPage = str_contains(dbgp($session, null), "file://$root/index.php");
    dbgp($session, "breakpoint_set -i 1 -t line -f file://$root/index.php -n 5");
    $hasStopped = str_contains(dbgp($session, 'run -i 2'), 'lineno="5"');
    usleep($pause);
    $beside = $server->get('/');
    dbgp($session, 'property_set -i 3 -n $word -- ' . base64_encode('"changed"'));
    dbgp($session, 'detach -i 4');
    say(json_encode([$isOfPage, $hasStopped]) . " beside it $beside, then " . reply($client));
}
say('afterwards: ' . $server->get('/') . ', ' . is_waiting($ide) . $server->stop());

$server = Served::with([...$xdebug, 'xdebug.mode=profile', 'xdebug.start_with_request=trigger'], $root);
array_map($server->get(...), ['/', '/?XDEBUG_TRIGGER=1', '/']);
$summary = fn($file) => preg_match('/cmd: \S+(index\.php).*\) (profiled)\n.*\n(summary)/s', file_get_contents($file), $found) ? implode(' ', array_slice($found, 1)) : $file;
say('triggered: ' . json_encode(array_map($summary, glob("$profiles/*"))) . $server->stop());
array_map(unlink(...), glob("$profiles/*"));
$server = Served::with([...$xdebug, 'xdebug.mode=profile'], $root);
array_map($server->get(...), ['/', '/']);
say('always: ' . json_encode(array_map($summary, glob("$profiles/*"))) . $server->stop());

foreach (['isolate', 'process'] as $isolation) {
    $server = new Served($root, '--workers', '2', "--isolation=$isolation");
    $counts = array_column(fetch_all($server->url, array_fill(0, 8, '/count.php')), 2);
    sort($counts);
    say("APCu, $isolation: " . implode(' ', $counts) . ', FFI: ' . $server->get('/ffi.php') . $server->stop());
}
?>
--EXPECT--
off: 200 worker, 0 in the log
develop: 200 pool, 1 in the log
develop --isolation=isolate: 200 worker, 0 in the log
Handler::directory(): 200 pool
without a trigger: 200 before, false
[true,true] beside it 200 before, then 200 changed
[true,true] beside it 200 before, then 200 changed
afterwards: 200 before, false
triggered: ["index.php profiled summary"]
always: ["index.php profiled summary","index.php profiled summary"]
APCu, isolate: 1 2 3 4 5 6 7 8, FFI: 200 restricted
APCu, process: 1 2 3 4 5 6 7 8, FFI: 200 restricted
