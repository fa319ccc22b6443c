<?php

// The least that PHP's own Fibers can do: no timers, no streams, no cancellation.

declare(strict_types=1);

namespace bench\fibers;

use Fiber;

use function bench\cost;
use function bench\cpu;
use function bench\expect;
use function bench\main;

require __DIR__ . '/../support.php';

function switches(int $count, int $coroutines): array
{
    $turns = 0;
    $cost = null;
    $start = 0.0;
    $ready = [];
    $body = static function () use ($count, &$turns, &$start, &$cost, &$ready): void {
        do {
            $ready[] = Fiber::getCurrent();
            Fiber::suspend();
        } while (++$turns < $count);
        $cost ??= cost($start, $count);
    };
    array_map(static fn() => (new Fiber($body))->start(), range(1, $coroutines));
    $start = cpu();
    while ($ready !== []) {
        [$round, $ready] = [$ready, []];
        foreach ($round as $fiber) {
            $fiber->resume();
        }
    }
    expect($count + $coroutines - 1, $turns, 'Turns');
    return $cost;
}

function spawn(int $count): array
{
    $ran = 0;
    $body = static function () use (&$ran): void {
        ++$ran;
    };
    $start = cpu();
    for ($i = 0; $i < $count; ++$i) {
        (new Fiber($body))->start();
    }
    expect($count, $ran, 'Fibers');
    return cost($start, $count);
}

main(__NAMESPACE__);
