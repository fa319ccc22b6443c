<?php

declare(strict_types=1);

namespace phasync\Internal\Driver;

use Closure;
use phasync\ext;
use phasync\ext\LoopCode;
use phasync\Internal\Structure\Coroutines;
use phasync\Internal\Structure\Deferred;
use phasync\Internal\Structure\Group;
use phasync\TimeoutException;

/**
 * Sees to the queries that the extension says are left on a server, in coroutines of the outermost run().
 *
 * @internal
 */
#[LoopCode]
final class AbandonedQueries
{
    /** Each takes a new connection to a server that may be overloaded. */
    private const MAX_STOPPING = 8;

    private const SECONDS_TO_STOP = 2.0;

    /** @var list<Closure(): void> */
    private array $due = [];

    private int $stopping = 0;

    /** @param Closure(Closure, ?float): mixed $runShielded makes a run() with that timeout, which nothing else cancels */
    public function __construct(
        private readonly Coroutines $coroutines,
        private readonly Deferred $deferred,
        private readonly Closure $runShielded,
    ) {}

    /**
     * @return Closure(bool): void
     * @mago-expect lint:no-boolean-flag-parameter
     */
    public function listenerFor(Group $root): Closure
    {
        return function (bool $isFreed) use ($root): void {
            if ($isFreed) {
                $this->due[] = fn(): mixed => ($this->runShielded)(ext\finish_query(...), null);
            } elseif ($this->stopping < self::MAX_STOPPING) {
                ++$this->stopping;
                $this->due[] = $this->stopAll(...);
            }
            $this->deferred->actions[self::class] = fn(): bool => $this->start($root);
        };
    }

    /** Between coroutines. Returns whether it has started any. */
    public function start(Group $root): bool
    {
        [$due, $this->due] = [$this->due, []];
        foreach ($due as $job) {
            $this->coroutines->queueBody($root, $job);
        }
        return $due !== [];
    }

    private function stopAll(): void
    {
        set_error_handler(static fn(): bool => true); // A refusal is no fault of the program's.
        $isMore = true;
        while ($isMore) {
            try {
                $isMore = ($this->runShielded)(ext\stop_query(...), self::SECONDS_TO_STOP) === true;
            } catch (TimeoutException) {
                continue; // That server will notice by itself that its client has gone.
            }
        }
        --$this->stopping;
    }
}
