<?php

declare(strict_types=1);

namespace bench\ours;

use phasync;
use phasync\Op;

use function bench\cost;
use function bench\cpu;
use function bench\expect;
use function bench\main;
use function bench\memory;

require __DIR__ . '/../support.php';

/** The clock runs from when all have started until the first one ends. */
function switches(int $count, int $coroutines): array
{
    $turns = 0;
    $cost = null;
    $start = 0.0;
    $body = static function () use ($count, &$turns, &$start, &$cost): void {
        do {
            phasync::sleep(0);
        } while (++$turns < $count);
        $cost ??= cost($start, $count);
    };
    $all = array_map(static fn() => phasync::go($body), range(1, $coroutines));
    $start = cpu();
    array_map(phasync::await(...), $all);
    expect($count + $coroutines - 1, $turns, 'Turns');
    return $cost;
}

function channel(int $count): array
{
    phasync::channel($questions, $ask);
    phasync::channel($answers, $answer);
    phasync::go(static function () use ($count, $questions, $answer): void {
        for ($i = 0; $i < $count; ++$i) {
            $answer->write($questions->read() + 1);
        }
    });
    $start = cpu();
    for ($i = 0, $value = 0; $i < $count; ++$i) {
        $ask->write($value);
        $value = $answers->read();
    }
    expect($count, $value, 'Round trips');
    return cost($start, $count);
}

function spawn(int $count): array
{
    $ran = 0;
    $body = static function () use (&$ran): void {
        ++$ran;
    };
    $start = cpu();
    for ($i = 0; $i < $count; ++$i) {
        phasync::go($body);
    }
    expect($count, $ran, 'Coroutines');
    return cost($start, $count);
}

function parked(int $count): array
{
    $flag = new \stdClass();
    $body = static fn() => phasync::awaitFlag($flag);
    $before = memory();
    for ($i = 0; $i < $count; ++$i) {
        phasync::go($body);
    }
    $each = memory($before, $count);
    expect($count, phasync::raiseFlag($flag), 'Parked coroutines');
    return $each;
}

function sleeper(int &$woken): \Generator
{
    yield Op::sleep(0.001);
    ++$woken;
}

/** Nothing wakes before the starter waits, since all are of one scope. */
function tasks(int $count): array
{
    $woken = 0;
    $each = phasync::run(static function () use ($count, &$woken): array {
        $before = memory();
        for ($i = 0; $i < $count; ++$i) {
            phasync::task(sleeper($woken));
        }
        expect(0, $woken, 'Tasks that woke before they were weighed');
        return memory($before, $count);
    });
    expect($count, $woken, 'Tasks that woke');
    return $each;
}

/** Two scopes spin, and each notes when it finds that the other has had the CPU. */
function slices(int $count): array
{
    $owner = null;
    $changes = [];
    $spin = static function (int $me) use ($count, &$owner, &$changes): void {
        while (\count($changes) < ($count + 3)) {
            if ($owner !== $me) {
                $owner = $me;
                $changes[] = \hrtime(true);
            }
        }
    };
    $start = static fn(int $me) => phasync::go(static fn() => phasync::scope(static fn() => $spin($me)));
    array_map(phasync::await(...), [$start(0), $start(1)]);
    // The first two hold the start of a coroutine.
    $lengths = array_map(static fn(int $i) => $changes[$i + 1] - $changes[$i], range(2, $count + 1));
    sort($lengths);
    return ['shortest' => $lengths[0], 'p99' => $lengths[(int) ceil(0.99 * $count) - 1]];
}

main(__NAMESPACE__, phasync::run(...));
