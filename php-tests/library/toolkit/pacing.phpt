--TEST--
retry(), Ticker and RateLimiter are never early, and stop for a cancellation
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

function takes_at_least(float $seconds, Closure $fn): void
{
    $start = hrtime(true);
    $fn();
    echo hrtime(true) - $start >= $seconds * 1e9 ? "not early\n" : "early\n";
}

$tries = 0;
$failing = function () use (&$tries) {
    throw new DomainException('try ' . ++$tries);
};
takes_at_least(0.014, fn() => show_error(fn() => phasync::retry($failing, 4, 0.004)));
phasync::run(function () use ($failing, &$tries) {
    show_error(fn() => phasync::retry($failing, 9, 0, fn($error) => $error->getMessage() !== 'try 6'));
    echo phasync::retry(function () use ($failing, &$tries) { return $tries < 8 ? $failing() : "result\n"; }, delay: 0);
    foreach ([fn() => phasync::sleep(INF), $failing] as $fn) {
        $retrying = phasync::go(fn() => phasync::retry(fn() => [print('once, '), $fn()], 9, 60, fn() => true));
        phasync::cancel($retrying);
        show_error(fn() => phasync::await($retrying));
    }
    show_error(fn() => phasync::retry($failing, 0));
    show_error(fn() => phasync::retry($failing, 1, NAN));

    takes_at_least(0.03, function () {
        $last = 0;
        foreach ($ticker = new phasync\Ticker(0.01) as $tick) {
            $tick > $last || print("tick $tick after $last\n");
            ($last = $tick) >= 3 && $ticker->stop();
        }
    });
    $ticker = new phasync\Ticker(0.001);
    phasync::sleep(0.02);
    echo $ticker->wait() >= 20 ? "missed ticks are dropped\n" : "ticks pile up\n";
    $ticker = new phasync\Ticker(3600);
    $waiter = phasync::go($ticker->wait(...));
    $ticker->stop();
    var_dump(phasync::await($waiter));
    show_error(fn() => new phasync\Ticker(0));

    takes_at_least(0.04, function () {
        $limiter = new phasync\RateLimiter(100, 2);
        phasync::all(array_map(fn($number) => fn() => [$limiter->acquire(), print("$number ")], range(1, 6)));
    });
    $limiter = new phasync\RateLimiter(0.001, 3);
    echo json_encode([$limiter->tryAcquire(2), $limiter->tryAcquire(2)]), "\n";
    $first = phasync::go(fn() => $limiter->acquire(3));
    $second = phasync::go(fn() => [$limiter->acquire(), print("the next in line\n")]);
    echo json_encode($limiter->tryAcquire()), "\n";
    phasync::cancel($first);
    phasync::await($second);
    show_error(fn() => $limiter->acquire(1, 0.001));
    show_error(fn() => $limiter->acquire(4));
    show_error(fn() => new phasync\RateLimiter(0));
});
show_leftovers();
?>
--EXPECTF--
DomainException: try 4
not early
DomainException: try 6
result
once, phasync\CancelledException: The coroutine was cancelled
once, phasync\CancelledException: The coroutine was cancelled
ValueError: Argument $attempts must be at least 1
ValueError: Argument $delay must be a number of seconds that is 0 or more
not early
missed ticks are dropped
NULL
ValueError: Argument $interval must be a number of seconds that is 0.000001 or more
1 2 3 4 5 6 not early
[true,false]
false
the next in line
phasync\TimeoutException: Timed out waiting for a rate limiter at %spacing.php:54
ValueError: Argument $tokens must be from 1 to the burst, which is 3
ValueError: Argument $perSecond must be a finite number above 0
loop empty
