<?php

declare(strict_types=1);

namespace bench\isolates;

use phasync;
use phasync\Isolate;

use function bench\cost;
use function bench\cpu;
use function bench\expect;
use function bench\main;
use function bench\memory;

require __DIR__ . '/../support.php';

require __DIR__ . '/../../../php-tests/support/laravel.php';

/** Two coroutines that take turns, each with a Laravel that has served a request, in an isolate or not. */
function turns(int $count, bool $isolated): float
{
    $turns = 0;
    $cost = null;
    $start = null;
    $booted = 0;
    $body = static function () use ($count, &$turns, &$start, &$cost, &$booted): void {
        expect(200, \laravel_reply(\boot_laravel(), '/ready')->getStatusCode(), 'The status');
        for (++$booted; $booted < 2;) {
            phasync::yield();
        }
        $start ??= cpu();
        do {
            phasync::yield();
        } while (++$turns < $count);
        $cost ??= cost($start, $count)['ns'];
    };
    $begin = static fn() => phasync::go($isolated ? (new Isolate())->run(...) : phasync::scope(...), [$body]);
    array_map(phasync::await(...), [$begin(), $begin()]);
    return $cost;
}

/** What isolates add to a switch, and the same beside $untouched more classes with a static that nothing uses. */
function switches(int $count, int $untouched): array
{
    for ($i = 0; $i < $untouched; ++$i) {
        eval("final class Untouched{$i} { public static array \$value = []; }"); // @mago-expect lint:no-eval
    }
    $isolated = turns($count, isolated: true);
    return ['ns' => $isolated - turns($count, isolated: false)];
}

function empty_ones(int $count): array
{
    $ran = 0;
    $body = static function () use (&$ran): void {
        ++$ran;
    };
    $start = cpu();
    for ($i = 0; $i < $count; ++$i) {
        phasync::go($body);
    }
    $go = cost($start, $count)['ns'];
    [$before, $start] = [memory(), cpu()];
    for ($i = 0; $i < $count; ++$i) {
        (new Isolate())->run($body);
    }
    $figures = [...cost($start, $count), 'go' => $go, 'growth' => memory($before)['resident']];
    expect(2 * $count, $ran, 'Runs');

    $before = memory();
    $kept = array_map(static fn() => new Isolate(), range(1, intdiv($count, 10)));
    array_map(static fn(Isolate $isolate) => $isolate->run($body), $kept);
    return [...$figures, 'resident' => memory($before, \count($kept))['resident']];
}

main(__NAMESPACE__, phasync::run(...));
