--TEST--
A run() keeps a bounded number of failures, and counts the rest
--INI--
memory_limit=-1
phasync.preempt_interval=0
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

function chain_of(Closure $body, ?float $timeout = null): array
{
    try {
        phasync::run($body, timeout: $timeout);
    } catch (Throwable $error) {
        for ($chain = []; $error !== null; $error = $error->getPrevious()) {
            $chain[] = $error;
        }
        return $chain;
    }
}

function fail_later(int $count, ?Throwable $cause = null): void
{
    for ($i = 0; $i < $count; $i++) {
        phasync::task((function () use ($i, $cause) {
            try {
                yield;
            } catch (phasync\CancelledException) {
            }
            throw new DomainException("failure $i", previous: $cause);
        })());
    }
}

$chain = chain_of(fn() => fail_later(30_000));
echo count($chain), ": {$chain[0]->getMessage()}, {$chain[99]->getMessage()}, ", $chain[100]::class, ": {$chain[100]->getMessage()}\n";

$chain = chain_of(function () {
    for ($i = 0; $i < 30_000; $i++) {
        phasync::go(fn() => throw new DomainException("failure $i"));
    }
});
echo count($chain), ' and ', end($chain)->count, "\n";

echo 'runs within runs: ', count(chain_of(function () {
    for ($i = 0; $i < 200; $i++) {
        phasync::go(fn() => phasync::shield(fn() => phasync::run(fn() => fail_later(200))));
    }
})), "\n";

$chain = chain_of(function () {
    fail_later(500);
    phasync::shield(fn() => phasync::sleep(0.01));
}, 0.001);
echo 'the timeout is kept: ', end($chain)::class, "\n";

$same = new DomainException('cached');
for ($i = 0; $i < 1000; $i++) {
    $chain = chain_of(function () use ($same) {
        phasync::go(fn() => throw $same);
        phasync::go(fn() => throw new DomainException('another'));
    });
}
echo 'one exception in many runs: ', count($chain), "\n";
show_leftovers();
?>
--EXPECT--
101: failure 0, failure 99, phasync\MoreFailuresException: 29900 more coroutines of this run() failed
101 and 29900
runs within runs: 102
the timeout is kept: phasync\TimeoutException
one exception in many runs: 201
loop empty
