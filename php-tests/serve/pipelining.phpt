--TEST--
The reply to a pipelined request does not wait for a later one that sleeps, computes, blocks or ends the worker
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$server = new Served(<<<'PHP'
    #[phasync\Uninterruptible]
    function compute(string $until): void { while (!file_exists($until)); }

    return function (Request $request) {
        $until = __DIR__ . $request->path;
        match ($request->path) {
            '/sleep' => (function () use ($until) { while (!file_exists($until)) usleep(1000); })(),
            '/compute' => compute($until),
            // A Fiber of the application's own blocks the process.
            '/block' => (new Fiber(function () use ($until) { while (!file_exists($until)) usleep(1000); }))->start(),
            '/fatal' => trigger_error('the end', E_USER_ERROR),
            default => null,
        };
        return new Response($request->path === '/long' ? str_repeat('a', 300_000) : $request->path);
    };
    PHP);
$pipeline = fn (string ...$paths) => $server->send(implode(array_map(fn ($path) => "GET $path HTTP/1.1\r\nHost: a\r\n\r\n", $paths)));
foreach (['/sleep', '/compute', '/block'] as $slow) {
    $client = $pipeline('/1', '/2', $slow, '/3');
    echo reply($client), ', ', reply($client);
    touch($server->directory . $slow);
    echo ', ', reply($client), ', ', reply($client), "\n";
}

$paths = array_map(fn ($n) => $n % 500 === 0 ? '/long' : "/$n", range(1, 1500));
$client = $pipeline(...$paths);
$isRight = fn ($path) => reply($client) === '200 ' . ($path === '/long' ? str_repeat('a', 300_000) : $path);
say(count(array_filter($paths, $isRight)) . ' in order');

$client = $pipeline('/1', '/fatal');
say(reply($client) . ', ' . reply($client));
$server->stop();
?>
--EXPECT--
200 /1, 200 /2, 200 /sleep, 200 /3
200 /1, 200 /2, 200 /compute, 200 /3
200 /1, 200 /2, 200 /block, 200 /3
1500 in order
200 /1, 500 Internal Server Error (last)
