<?php

declare(strict_types=1);

namespace phasync\Internal\Structure;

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
    /** @var array<int, WeakMap<Member, bool>> by the id of a coroutine in shield(): what it covers */
    private array $open = [];

    /** @var WeakMap<Member, WeakMap<Member, bool>> the shield of another that covers each */
    private WeakMap $covering;

    public function __construct(
        private readonly Cancellation $cancellation,
    ) {
        $this->covering = new WeakMap();
    }

    public function run(?Member $caller, Closure $fn): mixed
    {
        if ($caller === null || isset($this->open[spl_object_id($caller)])) {
            return $fn();
        }
        /** @var WeakMap<Member, bool> $covered */
        $covered = new WeakMap();
        $this->open[spl_object_id($caller)] = $covered;
        $caller->cancellation += Member::SHIELD;
        try {
            return $fn();
        } finally {
            unset($this->open[spl_object_id($caller)]);
            $outer = $this->covering[$caller] ?? null;
            foreach (clone $covered as $child => $_) {
                if ($outer === null) {
                    $this->uncover($child);
                } else {
                    $this->enter($outer, $child);
                }
            }
            $this->cancellation->unshield($caller);
        }
    }

    public function inherit(Member $starter, Member $child): void
    {
        $shield = $this->open[spl_object_id($starter)] ?? $this->covering[$starter] ?? null;
        if ($shield !== null) {
            $child->cancellation += Member::SHIELD;
            $this->enter($shield, $child);
        }
    }

    /** Cancelling one by name gets past the shield that it was started under, or that clean-up could not stop it. */
    public function cancelByName(?Member $target): void
    {
        if ($target !== null) {
            $this->uncover($target);
            $this->cancellation->cancel($target);
        }
    }

    /** Takes $child out from under the shield of another. One of its own stays. */
    private function uncover(Member $child): void
    {
        $shield = $this->covering[$child] ?? null;
        if ($shield !== null) {
            $shield->offsetUnset($child);
            $this->covering->offsetUnset($child);
            $this->cancellation->unshield($child);
        }
    }

    /** @param WeakMap<Member, bool> $shield */
    private function enter(WeakMap $shield, Member $child): void
    {
        $shield[$child] = true;
        $this->covering[$child] = $shield;
    }
}
