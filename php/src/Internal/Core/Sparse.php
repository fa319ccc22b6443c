<?php

declare(strict_types=1);

namespace phasync\Internal\Core;

/**
 * PHP keeps an array with small, rising integer keys as a vector. Once a burst has made that large,
 * each insertion fills the gap up to its key, and each removal clears it again. These two keep an
 * array whose keys come and go a hash table.
 *
 * @internal
 */
final class Sparse
{
    /** The first key of an array whose keys are counted up. */
    public const FIRST_KEY = 1 << 32;

    /** @return array<int, never> for keys that are ids of objects */
    public static function emptyArray(): array
    {
        $array = [];
        $array[-1] = null;
        unset($array[-1]);
        return $array;
    }
}
