<?php

declare(strict_types=1);

namespace phasync\Internal;

use phasync\ext\LoopCode;
use Throwable;

/**
 * The coroutines of one run(), and the failures that it will throw.
 *
 * @internal
 */
#[LoopCode]
final class Group
{
    /** @var array<int, Coroutine> by the id of the Fiber or Generator */
    public $members = [];

    public bool $cancelled = false;
    public bool $timedOut = false;

    /** The body of the run() has ended, so no failure waits for an await() any longer. */
    public bool $closing = false;

    public mixed $result = null;
    public ?Throwable $bodyCancelledBy = null;

    /** @var array<int, Failure> that somebody may still await */
    public array $undecided = [];

    /** @var array<int, Throwable> by id, in order */
    private array $errors = [];

    /** @param Coroutine $owner waits for the members, and carries the timeout */
    public function __construct(
        public readonly Scope $scope,
        public readonly Coroutine $owner,
    ) {
        $this->members = Sparse::emptyArray();
    }

    public function cancel(): void
    {
        $this->cancelled = true;
        foreach ($this->members as $member) {
            $member->cancel();
        }
    }

    public function fail(Throwable $error): void
    {
        $this->errors[spl_object_id($error)] = $error;
        if (!$this->cancelled) {
            $this->cancel();
        }
    }

    /** The body has ended. */
    public function close(): void
    {
        $this->closing = true;
        foreach ($this->undecided as $failure) {
            if (!$failure->selected) {
                $failure->escalate();
            }
        }
    }

    /** Fails with each failure that nobody has awaited, and says whether there was one. */
    public function escalateUndecided(): bool
    {
        $any = $this->undecided !== [];
        foreach ($this->undecided as $failure) {
            $failure->escalate();
        }
        return $any;
    }

    /** The first failure, with the later ones at the end of its chain of previous exceptions. */
    public function error(): ?Throwable
    {
        if ($this->errors === [] && !$this->timedOut) {
            return null;
        }
        $errors = array_values($this->errors);
        if ($this->timedOut) {
            $errors[] = new \phasync\TimeoutException('Timed out waiting for run() to end');
        }
        $chain = array_pop($errors);
        while ($chain !== null && ($earlier = array_pop($errors)) !== null) {
            $chain = self::chain($earlier, $chain);
        }
        return $chain;
    }

    /** @mago-expect lint:no-unsafe-finally A throw in `finally` is how PHP appends to a chain. */
    private static function chain(Throwable $first, Throwable $later): Throwable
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
