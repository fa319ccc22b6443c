<?php

declare(strict_types=1);

namespace phasync\Internal;

use Closure;
use phasync\ext\LoopCode;
use WeakMap;

/**
 * shield(). It also covers the coroutines started under it, which the clean-up may be waiting for.
 *
 * @internal
 */
#[LoopCode]
final class Shields
{
    /** @var array<int, WeakMap<Coroutine, bool>> by the id of a coroutine in shield(): what it covers */
    private array $open = [];

    /** @var WeakMap<Coroutine, WeakMap<Coroutine, bool>> the shield of another that covers each */
    private WeakMap $covering;

    public function __construct()
    {
        $this->covering = new WeakMap();
    }

    public function run(?Coroutine $caller, Closure $fn): mixed
    {
        if ($caller === null || isset($this->open[spl_object_id($caller)])) {
            return $fn();
        }
        /** @var WeakMap<Coroutine, bool> $covered */
        $covered = new WeakMap();
        $this->open[spl_object_id($caller)] = $covered;
        $caller->cancellation += Coroutine::SHIELD;
        try {
            return $fn();
        } finally {
            unset($this->open[spl_object_id($caller)]);
            $outer = $this->covering[$caller] ?? null;
            foreach (clone $covered as $child => $_) {
                $outer === null ? $this->uncover($child) : $this->enter($outer, $child);
            }
            $caller->unshield();
        }
    }

    public function inherit(Coroutine $starter, Coroutine $child): void
    {
        $shield = $this->open[spl_object_id($starter)] ?? $this->covering[$starter] ?? null;
        if ($shield !== null) {
            $child->cancellation += Coroutine::SHIELD;
            $this->enter($shield, $child);
        }
    }

    /** Takes $child out from under the shield of another. One of its own stays. */
    public function uncover(Coroutine $child): void
    {
        $shield = $this->covering[$child] ?? null;
        if ($shield !== null) {
            $shield->offsetUnset($child);
            $this->covering->offsetUnset($child);
            $child->unshield();
        }
    }

    /** @param WeakMap<Coroutine, bool> $shield */
    private function enter(WeakMap $shield, Coroutine $child): void
    {
        $shield[$child] = true;
        $this->covering[$child] = $shield;
    }
}
