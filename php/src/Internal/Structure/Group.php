<?php

declare(strict_types=1);

namespace phasync\Internal\Structure;

use phasync\Internal\Core\Coroutine;
use phasync\Internal\Core\Sparse;
use Throwable;

/**
 * The coroutines of one run(), and what it will return or throw.
 *
 * @internal
 */
final class Group
{
    /** @var array<int, Coroutine> by the id of each, or of a task's Generator */
    public $members = [];

    /** @var bool */
    public $cancelled = false;

    public bool $timedOut = false;

    /** Where its coroutines were when the run() timed out, for the message. */
    public string $progress = '';

    /** The body of the run() has ended, so no failure waits for an await() any longer. */
    public bool $closing = false;

    /** @var bool for an outermost one: the loop is to return, although it has members */
    public $isPaused = false;

    public mixed $result = null;
    public ?Throwable $bodyCancelledBy = null;

    /**
     * The failures that somebody may still await, by the id of each. True beside one that ended a select(),
     * whose caller gets the chance to await it.
     *
     * @var array<int, array{Throwable, bool}>
     */
    public array $undecided = [];

    public ?Errors $errors = null;

    /** @param Coroutine $owner waits for the members, and carries the timeout */
    public function __construct(
        public readonly Scope $scope,
        public readonly Coroutine $owner,
    ) {
        $this->members = Sparse::emptyArray();
    }
}
