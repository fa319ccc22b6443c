<?php

declare(strict_types=1);

namespace phasync\Bridge;

/**
 * The frameworks that must hear of each coroutine that a page starts.
 *
 * @internal
 */
final class Coroutines
{
    /** By a class that shows that the framework is there: a function that takes a coroutine's closure, and gives another. */
    public const WRAPPERS = [
        'Illuminate\Foundation\Application' => __NAMESPACE__ . '\Laravel\Concurrency::wrap',
        'Symfony\Component\HttpKernel\Kernel' => __NAMESPACE__ . '\Symfony\Concurrency::wrap',
    ];
}
