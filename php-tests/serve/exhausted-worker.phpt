--TEST--
A worker that runs out of memory answers its requests, whatever the supervisor's JIT has compiled since it started
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$app = <<<'PHP'
    return function (Request $request) {
        $request->path === '/' || ini_set('memory_limit', '16M') && str_repeat($request->path, 32 << 20);
        return new Response('well');
    };
    PHP;
$jit = ['opcache.enable_cli=1', 'opcache.jit=tracing', 'opcache.jit_buffer_size=32M'];
$jit = [...$jit, 'opcache.jit_hot_func=20', 'opcache.jit_hot_loop=20', 'opcache.jit_hot_return=1', 'opcache.jit_hot_side_exit=1'];
$server = Served::with($jit, $app, '--watchdog', '30');
// The restarts make the supervisor's loop hot.
for ($round = 0; $round < 5; $round++) {
    say($server->get('/') . ', ' . $server->get('/exhaust') . ', ' . $server->program->expect('worker 0 \(process \d+\) (\S+ \S+ \S+ \S+)'));
}
$server->stop();
?>
--EXPECT--
200 well, 500 Internal Server Error (last), had a fatal error:
200 well, 500 Internal Server Error (last), had a fatal error:
200 well, 500 Internal Server Error (last), had a fatal error:
200 well, 500 Internal Server Error (last), had a fatal error:
200 well, 500 Internal Server Error (last), had a fatal error:
