<?php

declare(strict_types=1);

namespace phasync\Bridge\Laravel;

/**
 * Stands in for `db.transactions`, so that one coroutine's commit runs no `afterCommit` callback of another's.
 *
 * @internal
 */
final class Transactions
{
    /** @param array<array-key, mixed> $arguments */
    public function __call(string $method, array $arguments): mixed
    {
        return Coroutine::current()->transactions->{$method}(...$arguments);
    }
}
