--TEST--
await() drives Guzzle's transfers, and returns when its own has ended
--FILE--
<?php
require __DIR__ . '/../support/servers.php';
require 'GuzzleHttp/autoload.php';

error_reporting(E_ALL & ~E_DEPRECATED);
phasync::run(function () {
    $client = new GuzzleHttp\Client(['proxy' => []]);
    [$silent, $nowhere] = listen();
    $stuck = phasync::go(fn () => phasync::await($client->getAsync("http://$nowhere/")));

    [$server, $address] = listen();
    $paths = array_map(fn ($number) => "/$number", range(1, 20));
    $get = fn ($path) => $client->getAsync("http://$address$path")->then(fn ($response) => (string) $response->getBody());
    phasync::go(fn () => serve_together($server, 20));
    echo 'one each: ', json_encode(iterator_to_array(phasync::map($paths, fn ($path) => phasync::await($get($path)), 20)) === $paths), "\n";
    phasync::go(fn () => serve_together($server, 20));
    echo 'Utils::all: ', json_encode(phasync::await(GuzzleHttp\Promise\Utils::all(array_map($get, $paths))) === $paths), "\n";
    phasync::go(fn () => serve_together($server, 20));
    $requests = array_map(fn ($path) => new GuzzleHttp\Psr7\Request('GET', "http://$address$path"), $paths);
    $bodies = [];
    $each = function ($response, $index) use (&$bodies) {
        $bodies[$index] = (string) $response->getBody();
    };
    phasync::await((new GuzzleHttp\Pool($client, $requests, ['fulfilled' => $each]))->promise());
    echo 'Pool: ', json_encode($bodies == $paths), "\n";

    $late = $get('/late');
    $cpu = cpu_time(fn () => show_error(fn () => phasync::await($late, 0.3)));
    echo 'it waits and does not spin: ', json_encode($cpu < 0.1), "\n";
    phasync::go(fn () => serve_together($server, 1));
    echo phasync::await($late), "\n";
    phasync::cancel($stuck);
    show_error(fn () => phasync::await($stuck));
    [$closed, $refusing] = listen();
    fclose($closed);
    show_error(fn () => phasync::await($client->getAsync("http://$refusing/")));
});
show_leftovers();
?>
--EXPECTF--
one each: true
Utils::all: true
Pool: true
phasync\TimeoutException: Timed out waiting for a promise at %sguzzle-promises.php:28
it waits and does not spin: true
/late
phasync\CancelledException: The coroutine was cancelled
GuzzleHttp\Exception\ConnectException: cURL error 7: %s
loop empty
