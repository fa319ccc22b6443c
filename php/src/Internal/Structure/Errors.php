<?php

declare(strict_types=1);

namespace phasync\Internal\Structure;

use phasync\ext\LoopCode;
use phasync\MoreFailuresException;
use Throwable;

/**
 * The failures that one run() throws, as one chain of previous exceptions.
 *
 * PHP walks a whole chain to append to it, and frees one recursively. So the first few are kept, and the rest counted.
 *
 * @internal
 */
#[LoopCode]
final class Errors
{
    /** Counts the exceptions in the chain of each too. */
    private const MAX_KEPT = 100;

    /** @var array<int, Throwable> by id, in order */
    private array $kept = [];

    private int $length = 0;
    private int $omitted = 0;

    public function add(Throwable $error): void
    {
        if (isset($this->kept[spl_object_id($error)])) {
            return;
        }
        $length = $this->omitted > 0 ? 1 : self::lengthOf($error);
        if ($this->kept !== [] && ($this->omitted > 0 || ($this->length + $length) > self::MAX_KEPT)) {
            ++$this->omitted;
            return;
        }
        $this->kept[spl_object_id($error)] = $error;
        $this->length += $length;
    }

    /** The first failure, with the later ones and then $last at the end of its chain. */
    public function chain(?Throwable $last): ?Throwable
    {
        $errors = array_values($this->kept);
        // One exception that many runs throw would otherwise grow with each.
        if ($this->length > (2 * self::MAX_KEPT)) {
            return $errors[0] ?? null;
        }
        if ($this->omitted > 0) {
            $errors[] = new MoreFailuresException($this->omitted);
        }
        while (($earlier = array_pop($errors)) !== null) {
            $last = $last === null ? $earlier : self::append($earlier, $last);
        }
        return $last;
    }

    private static function lengthOf(Throwable $error): int
    {
        for ($length = 0; $error !== null && $length <= (2 * self::MAX_KEPT); ++$length) {
            $error = $error->getPrevious();
        }
        return $length;
    }

    /** @mago-expect lint:no-unsafe-finally A throw in `finally` is how PHP appends to a chain. */
    private static function append(Throwable $first, Throwable $later): Throwable
    {
        try {
            try {
                throw $later;
            } finally {
                throw $first;
            }
        } catch (Throwable $chained) {
            return $chained;
        }
    }
}
