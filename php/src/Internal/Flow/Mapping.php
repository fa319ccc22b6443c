<?php

declare(strict_types=1);

namespace phasync\Internal\Flow;

use Closure;
use Generator;
use phasync\ext\LoopCode;
use phasync\Internal\Core\Wait;
use phasync\Internal\Core\WaitQueue;
use phasync\Internal\Loop;
use phasync\Internal\Structure\Member;
use Throwable;

/**
 * One pass over a map(). A coroutine of its own takes the items, so results come while the source waits.
 *
 * An item keeps its place in the window until its result is taken, which bounds memory as well as concurrency.
 * Outcomes are yielded by their position: the number of the item or, if unordered, how many had finished before it.
 *
 * @internal
 */
#[LoopCode]
final class Mapping
{
    /** @var array<int, array{mixed, mixed}|Throwable> by position: a key and its result, or what ends the pass */
    private array $outcomes = [];

    /** @var array<int, Member> by the number of the item */
    private array $running = [];

    private int $started = 0;
    private int $finished = 0;
    private int $taken = 0;

    /** The position that the pass does not get beyond. */
    private int $end = PHP_INT_MAX;

    private readonly WaitQueue $consumer;
    private readonly WaitQueue $feeder;

    public function __construct(
        private readonly Loop $loop,
        private readonly Closure $fn,
        private readonly int $window,
        private readonly bool $isOrdered,
    ) {
        $this->consumer = new WaitQueue(Loop::$core);
        $this->feeder = new WaitQueue(Loop::$core);
    }

    /** @param iterable<mixed, mixed> $items */
    public function over(iterable $items): Generator
    {
        if ($this->loop->running() === null) {
            $this->loop->roots->refuseStart('map');
        }
        $feeder = $this->loop->coroutines->go(fn(): mixed => $this->loop->run($this->feed(...), [$items]));
        try {
            while (isset($this->outcomes[$this->taken]) || $this->taken < $this->end) {
                $outcome = $this->outcomes[$this->taken] ?? null;
                if ($outcome === null) {
                    $this->consumer->wait(Wait::MAP, null);
                    continue;
                }
                if ($outcome instanceof Throwable) {
                    throw $outcome;
                }
                unset($this->outcomes[$this->taken++]);
                $this->feeder->wakeOne();
                yield $outcome[0] => $outcome[1];
            }
        } finally {
            // PHP may forbid a wait here, so the enclosing run() waits for those that are cancelled.
            $this->end = 0;
            if ($this->loop === Loop::$current) {
                $this->loop->cancel($feeder);
            }
        }
    }

    /** @param iterable<mixed, mixed> $items */
    private function feed(iterable $items): void
    {
        try {
            foreach ($items as $key => $item) {
                if ($this->started > $this->end) {
                    return;
                }
                $this->loop->coroutines->go($this->work(...), [$this->started++, $key, $item]);
                unset($item);
                while (($this->started - $this->taken) >= $this->window && $this->started <= $this->end) {
                    $this->feeder->wait(Wait::MAP, null);
                }
                if ($this->started > $this->end) {
                    return;
                }
            }
            $this->end = min($this->end, $this->started);
            $this->consumer->wakeOne();
        } catch (Throwable $error) {
            // After the items that did start. One that could not be started has no outcome.
            $this->fail($this->finished + \count($this->running), $error);
        }
    }

    private function work(int $number, mixed $key, mixed $item): void
    {
        /** @var Member $self */
        $self = $this->loop->running();
        $this->running[$number] = $self;
        try {
            $outcome = [$key, $this->loop->run($this->fn, [$item])];
        } catch (Throwable $error) {
            $outcome = $error;
        }
        unset($this->running[$number]);
        $position = $this->isOrdered ? $number : $this->finished;
        ++$this->finished;
        if ($position >= $this->end) {
            return;
        }
        if ($outcome instanceof Throwable) {
            $this->fail($position, $outcome);
            $this->cancelAfter($this->isOrdered ? $number : -1);
            return;
        }
        $this->outcomes[$position] = $outcome;
        if ($position === $this->taken) {
            $this->consumer->wakeOne();
        }
    }

    /** Ends the pass with $error. The results before $position are still yielded. */
    private function fail(int $position, Throwable $error): void
    {
        if ($position < $this->end) {
            $this->end = $position;
            $this->outcomes[$position] = $error;
            $this->consumer->wakeOne();
        }
    }

    private function cancelAfter(int $number): void
    {
        foreach ($this->running as $other => $member) {
            if ($other > $number) {
                $this->loop->shields->cancelByName($member);
            }
        }
    }
}
