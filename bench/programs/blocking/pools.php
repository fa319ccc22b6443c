<?php

// Borrowing from phasync's pool, or from Swoole's ConnectionPool.

declare(strict_types=1);

namespace bench\blocking;

use function bench\cost;
use function bench\cpu;
use function bench\expect;
use function bench\main;

require __DIR__ . '/runtime.php';

const POOL_SIZE = 8;

/** Returns a closure that lends an item to its argument. */
function lender(\Closure $make): \Closure
{
    if (\extension_loaded('phasync')) {
        return (new \phasync\Pool($make, POOL_SIZE))->with(...);
    }
    $pool = new \Swoole\ConnectionPool($make, POOL_SIZE);
    return static function (\Closure $fn) use ($pool): mixed {
        $item = $pool->get();
        try {
            return $fn($item);
        } finally {
            $pool->put($item);
        }
    };
}

function borrow(int $count, int $borrowers, \Closure $lend, \Closure $use): array
{
    $each = max(1, intdiv($count, $borrowers));
    $start = cpu();
    $right = concurrently($borrowers, static function () use ($each, $lend, $use): int {
        for ($i = 0, $right = 0; $i < $each; ++$i) {
            $right += (int) $lend($use);
        }
        return $right;
    });
    expect($each * $borrowers, $right, 'Loans');
    return cost($start, $right);
}

function loans(int $count): array
{
    return borrow($count, 1, lender(static fn() => new \stdClass()), static fn(object $_) => true);
}

/** @param string $kind `checked` is Pool::redis(), which makes a round trip of its own before each loan */
function commands(int $count, int $port, string $kind): array
{
    $connect = static function () use ($port): \Redis {
        $redis = new \Redis();
        $redis->connect('127.0.0.1', $port);
        return $redis;
    };
    $lend = $kind === 'checked' ? \phasync\Pool::redis($connect, POOL_SIZE)->with(...) : lender($connect);
    return borrow($count, 32, $lend, static fn(\Redis $redis) => $redis->echo('a') === 'a');
}

main(__NAMESPACE__, run(...));
