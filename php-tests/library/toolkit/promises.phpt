--TEST--
await() takes the promises of ReactPHP and Guzzle
--FILE--
<?php
// The libraries of Debian 12 are older than PHP 8.4.
error_reporting(E_ALL & ~E_DEPRECATED);
require __DIR__ . '/../../support/setup.php';
require 'React/Promise/autoload.php';
require 'GuzzleHttp/Promise/autoload.php';

$kinds = [
    'React' => function () {
        $deferred = new React\Promise\Deferred();
        return [$deferred->promise(), $deferred->resolve(...), $deferred->reject(...)];
    },
    'Guzzle' => fn() => [$promise = new GuzzleHttp\Promise\Promise(), $promise->resolve(...), $promise->reject(...)],
];
foreach ($kinds as $name => $make) {
    [$promise, $resolve] = $make();
    $resolve($name);
    echo phasync::await($promise), "\n";
    phasync::run(function () use ($make) {
        [$promise, $resolve] = $make();
        $awaiters = [phasync::go(fn() => phasync::await($promise)), phasync::go(fn() => phasync::await($promise->then(fn($n) => $n + 1)))];
        show_error(fn() => phasync::await($promise, 0.001));
        $cancelled = phasync::go(fn() => phasync::await($promise));
        phasync::cancel($cancelled);
        show_error(fn() => phasync::await($cancelled));
        $resolve(1);
        echo json_encode(array_map(phasync::await(...), $awaiters)), "\n";

        [$promise, , $reject] = $make();
        phasync::go(fn() => [phasync::sleep(0.001), $reject(new DomainException('rejected'))]);
        show_error(fn() => phasync::await($promise));
    });
}
phasync::run(function () {
    show_error(fn() => phasync::await(new GuzzleHttp\Promise\RejectedPromise('a text')));
    $lazy = new GuzzleHttp\Promise\Promise(function () use (&$lazy) {
        phasync::sleep(0.001);
        $lazy->resolve('by its wait function');
    });
    echo phasync::await($lazy->then(strtoupper(...))), "\n";
    show_error(fn() => phasync::await(new stdClass()));
});
show_leftovers();
?>
--EXPECTF--
React
phasync\TimeoutException: Timed out waiting for a promise at %spromises.php:22
phasync\CancelledException: The coroutine was cancelled
[1,2]
DomainException: rejected
Guzzle
phasync\TimeoutException: Timed out waiting for a promise at %spromises.php:22
phasync\CancelledException: The coroutine was cancelled
[1,2]
DomainException: rejected
phasync\RejectedException: The promise was rejected with: a text
BY ITS WAIT FUNCTION
TypeError: phasync::await(): Argument #1 ($c) must be a Fiber, a phasync\Task or a promise with then(), stdClass given
loop empty
