<?php

// A loop that throws and catches: in a scope under phasync, and at the top of a script under plain PHP.

declare(strict_types=1);

namespace bench\exceptions;

use phasync;

use function bench\cost;
use function bench\cpu;
use function bench\expect;
use function bench\main;

require __DIR__ . '/support.php';

function fail(int $depth): never
{
    if ($depth > 1) {
        fail($depth - 1);
    }
    throw new \DomainException('Invalid');
}

/** Each exception is thrown $depth calls below the loop. */
function throws(int $count, int $depth): array
{
    $caught = 0;
    $start = cpu();
    for ($i = 0; $i < $count; ++$i) {
        try {
            fail($depth);
        } catch (\DomainException) {
            ++$caught;
        }
    }
    expect($count, $caught, 'Exceptions');
    return cost($start, $count);
}

main(
    __NAMESPACE__,
    \extension_loaded('phasync')
        ? static fn(\Closure $case) => phasync::run(static fn() => phasync::scope($case))
        : null,
);
