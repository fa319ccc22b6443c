<?php

declare(strict_types=1);

namespace phasync\Internal\Flow;

use Closure;
use phasync\ext\LoopCode;
use phasync\Internal\Loop;
use phasync\Internal\Structure\Failures;
use phasync\Internal\Structure\Member;
use Throwable;

/**
 * One call of all() or any(): a run() with a coroutine for each closure, which the deciding outcome cancels.
 *
 * Each closure has a nested run() too, so that what it starts is part of its outcome.
 *
 * @internal
 */
#[LoopCode]
final class Race
{
    /** @var array<int, mixed> by the place of the closure, in the order in which they came */
    private array $results = [];

    /** @var array<array-key, true> those of the closures, in order */
    private array $keys = [];

    private ?Throwable $firstFailure = null;
    private ?Throwable $cancellation = null;

    private function __construct(
        private readonly Loop $loop,
        private readonly bool $needsAll,
    ) {}

    /**
     * @param iterable<mixed, mixed> $closures
     * @return array<array-key, mixed>
     */
    public static function all(iterable $closures): array
    {
        $race = self::run($closures, needsAll: true);
        if ($race->cancellation !== null) {
            throw $race->cancellation;
        }
        ksort($race->results);
        return array_combine(array_keys($race->keys), $race->results);
    }

    /** @param iterable<mixed, mixed> $closures */
    public static function any(iterable $closures): mixed
    {
        $race = self::run($closures, needsAll: false);
        if ($race->results !== []) {
            return reset($race->results);
        }
        throw $race->cancellation ?? $race->firstFailure ?? new \ValueError('Argument $closures must not be empty');
    }

    /**
     * @param iterable<mixed, mixed> $closures
     * @mago-expect lint:no-boolean-flag-parameter
     */
    private static function run(iterable $closures, bool $needsAll): self
    {
        /** @var self */
        return Loop::$current->run(static function () use ($closures, $needsAll): self {
            $race = new self(Loop::$current, $needsAll);
            $race->startEach($closures);
            return $race;
        });
    }

    /** @param iterable<mixed, mixed> $closures */
    private function startEach(iterable $closures): void
    {
        /** @var Member $body */
        $body = $this->loop->running();
        $wasCancelled = $body->group->cancelled;
        try {
            foreach ($closures as $key => $closure) {
                if (!$closure instanceof Closure) {
                    throw new \TypeError(
                        'Argument $closures must hold closures, ' . get_debug_type($closure) . ' given',
                    );
                }
                $key = $this->needsAll ? $key : \count($this->keys);
                if (!\is_int($key) && !\is_string($key) || isset($this->keys[$key])) {
                    throw new \ValueError('Argument $closures must have an integer or a string of its own as each key');
                }
                $this->keys[$key] = true;
                $this->loop->coroutines->go($this->attempt(...), [\count($this->keys) - 1, $closure]);
                if ($wasCancelled ? $this->isDecided() : $body->group->cancelled) {
                    Loop::$core->caller();
                    return;
                }
            }
        } catch (Throwable $error) {
            if ($this->cancellation === null && !Failures::isCancellation($body, $error)) {
                throw $error;
            }
            $this->cancellation ??= $error;
        }
    }

    private function isDecided(): bool
    {
        return $this->needsAll ? $this->firstFailure !== null : $this->results !== [];
    }

    private function attempt(int $place, Closure $closure): void
    {
        /** @var Member $self */
        $self = $this->loop->running();
        try {
            $result = $this->loop->run($closure);
        } catch (Throwable $error) {
            if ($self->mustStop() && Failures::isCancellation($self, $error)) {
                $this->cancellation ??= $error;
                return;
            }
            $this->firstFailure ??= $error;
            if ($this->needsAll) {
                $this->loop->failures->fail($self->group, $error);
            }
            return;
        }
        $this->results[$place] = $result;
        if (!$this->needsAll && !$self->group->cancelled) {
            $this->loop->cancellation->cancelGroup($self->group);
        }
    }
}
