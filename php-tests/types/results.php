<?php

// `make lint` reads this file, and nothing runs it. A result that the type checker takes for mixed fails it.

declare(strict_types=1);

namespace types;

use Generator;
use phasync;

function of_run(): string
{
    return phasync::run(static fn(): string => phasync::scope(static fn(): string => phasync::shield(
        static fn(): string => 'a',
    )));
}

function of_run_with_arguments(): int
{
    return phasync::run(static fn(string $text): int => \strlen($text), ['text']);
}

function of_coroutine(): int
{
    return phasync::await(phasync::go(static fn(): int => time()));
}

/** @param Generator<int, null, mixed, float> $generator */
function of_task(Generator $generator): float
{
    return phasync::await(phasync::task($generator));
}

function of_promise(\GuzzleHttp\Promise\PromiseInterface $promise): int
{
    // @mago-expect analysis:mixed-return-statement
    return phasync::await($promise);
}

/** @return array<string, int> */
function of_all(): array
{
    return phasync::all(['a' => static fn(): int => time(), 'b' => static fn(): int => time()]);
}

function of_any(): int
{
    return phasync::any([static fn(): int => time()]);
}

/**
 * @param array<string, float> $items
 * @return iterable<string, int>
 */
function of_map(array $items): iterable
{
    return phasync::map($items, static fn(float $item): int => (int) $item, ordered: false);
}

function of_fork(): int
{
    return phasync::fork(static fn(string $text): int => \strlen($text), 'text');
}

function of_retry(): int
{
    return phasync::retry(static fn(): int => time());
}

function of_another_type(): string
{
    // @mago-expect analysis:invalid-return-statement
    return phasync::await(phasync::go(static fn(): int => time()));
}
