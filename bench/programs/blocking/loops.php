<?php

// CPU-bound code. Each result is checked against a formula.

declare(strict_types=1);

namespace bench\blocking;

use phasync\Uninterruptible;

use function bench\cost;
use function bench\cpu;
use function bench\expect;
use function bench\main;

require __DIR__ . '/runtime.php';

function arithmetic(int $count): array
{
    $start = cpu();
    for ($i = 0, $sum = 0; $i < $count; ++$i) {
        $sum += ($i * 3) & 7;
    }
    expect(intdiv($count, 8) * 28, $sum, 'Sum');
    return cost($start, $count);
}

function term(int $i): int
{
    return ($i * 3) & 7;
}

function calls(int $count): array
{
    $start = cpu();
    for ($i = 0, $sum = 0; $i < $count; ++$i) {
        $sum += \abs(term($i));
    }
    expect(intdiv($count, 8) * 28, $sum, 'Sum');
    return cost($start, $count);
}

function leaves(int $count): int
{
    return $count === 1 ? 1 : leaves($count >> 1) + leaves($count - ($count >> 1));
}

function recursion(int $count): array
{
    $start = cpu();
    expect($count, leaves($count), 'Leaves');
    return cost($start, (2 * $count) - 1);
}

#[Uninterruptible]
function uninterruptible(int $count): array
{
    return calls($count);
}

main(__NAMESPACE__, run(...));
