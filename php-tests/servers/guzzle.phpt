--TEST--
Guzzle's handlers work unchanged, also with one client for many coroutines
--FILE--
<?php
require __DIR__ . '/../support/servers.php';

require 'GuzzleHttp/autoload.php';

use GuzzleHttp\{Client, Handler, HandlerStack, Promise};

// Some versions of Guzzle make a dynamic property.
error_reporting(E_ALL & ~E_DEPRECATED);

$fetches = [
    'the default client' => [null, fn ($client, $url) => $client->get($url)],
    'CurlHandler' => [new Handler\CurlHandler(), fn ($client, $url) => $client->get($url)],
    'StreamHandler' => [new Handler\StreamHandler(), fn ($client, $url) => $client->get($url)],
    'CurlMultiHandler' => [new Handler\CurlMultiHandler(), fn ($client, $url) => $client->getAsync($url)->wait()],
    'Utils::all' => [null, fn ($client, $url) => Promise\Utils::all([$client->getAsync($url)])->wait()[0]],
];
foreach ($fetches as $name => [$handler, $fetch]) {
    $client = new Client(['handler' => HandlerStack::create($handler), 'proxy' => []]);
    compare($name, function () use ($client, $fetch) {
        [$server, $address] = listen();
        meanwhile(fn () => serve_http($server, fn ($path) => $path === '/a' ? 'found' : "HTTP/1.1 404 Not Found\r\n\r\n"));
        try {
            return [$body = (string) $fetch($client, "http://$address/a")->getBody(), $fetch($client, "http://$address/b")];
        } catch (GuzzleHttp\Exception\ClientException $error) {
            return [$body, $error->getCode()];
        }
    });
    phasync::run(function () use ($client, $fetch) {
        [$server, $address] = listen();
        $paths = array_map(fn ($number) => "/$number", range(1, 20));
        $bodies = array_map(fn ($path) => phasync::go(fn () => (string) $fetch($client, "http://$address$path")->getBody()), $paths);
        serve_together($server, 20);
        echo '  20 at once: ', json_encode(array_map(phasync::await(...), $bodies) === $paths), "\n";
    });
}

// Where wait() fails: the callbacks park, and any coroutine may run any of them.
phasync::run(function () {
    [[$server, $address], $client] = [listen(), new Client(['proxy' => []])];
    $serving = phasync::go(fn () => serve_http($server, fn ($path) => $path));
    $bodies = array_map(fn ($number) => phasync::go(function () use ($client, $address, $number) {
        usleep($number * 500);
        return phasync::await($client->getAsync("http://$address/$number")->then(fn ($reply) => [usleep($number * 3571 % 9000), "{$reply->getBody()}"][1]));
    }), range(1, 60));
    echo 'await(): ', json_encode(array_map(phasync::await(...), $bodies) === array_map(fn ($number) => "/$number", range(1, 60))), "\n";
    phasync::cancel($serving);
});
?>
--EXPECT--
the default client parks: ["found",404]
  20 at once: true
CurlHandler parks: ["found",404]
  20 at once: true
StreamHandler parks: ["found",404]
  20 at once: true
CurlMultiHandler parks: ["found",404]
  20 at once: true
Utils::all parks: ["found",404]
  20 at once: true
await(): true
