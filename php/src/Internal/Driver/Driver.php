<?php

declare(strict_types=1);

namespace phasync\Internal\Driver;

use Closure;
use phasync\ext;
use phasync\ext\LoopCode;
use phasync\ext\Scheduler;
use phasync\Internal\Core\Core;
use phasync\Internal\Core\Status;
use phasync\Internal\Io\GuardedHandler;
use phasync\Internal\Io\Io;
use phasync\Internal\Structure\Cancellation;
use phasync\Internal\Structure\Deferred;
use phasync\Internal\Structure\Failures;
use phasync\Internal\Structure\Group;
use phasync\Internal\Structure\Interruptions;
use phasync\Internal\Structure\Member;
use phasync\TimeoutException;
use Throwable;

/**
 * Runs rounds until the outermost run() has no coroutine left, with the extension turned on meanwhile.
 *
 * @internal
 */
#[LoopCode]
#[Scheduler]
final class Driver
{
    /** @var array<string, Closure(): void> called about once a millisecond during a loop that cannot be preempted */
    public array $onStall = [];

    /** @mago-expect lint:excessive-parameter-list */
    public function __construct(
        private readonly Core $core,
        private readonly Io $io,
        private readonly Rounds $rounds,
        private readonly Deferred $deferred,
        private readonly Cancellation $cancellation,
        private readonly Failures $failures,
        private readonly Tree $tree,
        private readonly AbandonedQueries $queries,
        private readonly Interruptions $interruptions,
    ) {}

    /**
     * @param Closure(): void $queueBody
     * @param ?float $interval the seconds of a slice, or 0 for no preemption; null for the setting
     */
    public function drive(Group $root, Closure $queueBody, ?float $interval = null): void
    {
        /** @var \SplQueue<Throwable> $diverted */
        $diverted = new \SplQueue();
        $failRoot = function () use ($root, $diverted): void {
            while (!$diverted->isEmpty()) {
                $this->failures->fail($root, $diverted->dequeue());
            }
        };
        $divert = function (Throwable $error) use ($failRoot, $diverted): void {
            $diverted->enqueue($error);
            $this->deferred->actions[self::class] = $failRoot;
        };
        $poller = $this->io->poller();
        if ($poller instanceof ext\Poller && $this->core instanceof ext\Core) {
            ext\on_abandoned_query($this->queries->listenerFor($root));
            $this->withExtension(
                fn() => $this->runRounds($root, $queueBody, null),
                $this->core,
                $poller,
                $divert,
                $interval,
            );
        } else {
            $this->runRounds($root, $queueBody, \function_exists('pcntl_async_signals') ? $divert : null);
        }
        $failRoot();
    }

    /** The extension calls this between two iterations of a loop that has had its time. */
    public function preempt(): void
    {
        /** @var ?Member $running */
        $running = $this->core->current;
        if ($this->core->inCoroutine()) {
            $this->core->suspend(Status::Preempted);
        }
        if ($running !== null && $this->cancellation->isDue($running)) {
            throw $this->interruptions->cancellation();
        }
    }

    /**
     * The extension asks this where it may not switch, and calls it again between two iterations if the answer is yes.
     *
     * @mago-expect lint:no-boolean-flag-parameter
     */
    private function stop(bool $atBoundary): bool
    {
        /** @var ?Member $running */
        $running = $this->core->current;
        if (!$atBoundary) {
            foreach ($this->onStall as $onStall) {
                $onStall();
            }
        }
        $isDue = $running !== null && $this->cancellation->isDue($running);
        if ($isDue && $atBoundary) {
            throw $this->interruptions->cancellation();
        }
        return $isDue;
    }

    /** @param ?Closure(Throwable): void $divert if signal handlers need wrapping */
    private function runRounds(Group $root, Closure $queueBody, ?Closure $divert): void
    {
        $deadlock = new Deadlock($this->core, $this->deferred, $this->failures, $this->tree, $root);
        $this->rounds->gauges->start();
        $queueBody();
        $hasWrapped = false;
        while (!$root->isPaused && ($root->members !== [] || $this->queries->start($root))) {
            try {
                if ($divert !== null && pcntl_async_signals()) {
                    $hasWrapped = true;
                    GuardedHandler::wrapAll($divert);
                }
                if (!$this->rounds->run()) {
                    $deadlock->break();
                }
            } catch (Throwable $error) {
                // From a signal handler or a destructor that ran between coroutines.
                $this->core->current = null;
                $this->failures->fail($root, $error);
            }
        }
        if ($hasWrapped) {
            GuardedHandler::unwrapAll();
        }
        $this->rounds->gauges->update();
    }

    /** @param Closure(Throwable): void $divert */
    private function withExtension(
        Closure $task,
        ext\Core $core,
        ext\Poller $poller,
        Closure $divert,
        ?float $interval,
    ): void {
        $interval ??= ext\preempt_interval();
        $previousInterval = ext\preempt_function_interval();
        $previous = null;
        if ($interval > 0.0) {
            $this->rounds->dispatcher->slice = (int) (min($interval, 1e9) * 1e9);
            $previous = ext\set_preempt_function($this->preempt(...), $interval);
            ext\set_stop_function($this->stop(...));
        }
        ext\set_signal_error_function($divert);
        ext\set_grace_function($this->interruptions->grace(...));
        try {
            ext\manage($task, $poller, $core->sleep(...), TimeoutException::class);
        } finally {
            ext\set_signal_error_function(null);
            ext\on_abandoned_query(null);
            ext\set_grace_function(null);
            if ($interval > 0.0) {
                ext\set_stop_function(null);
                ext\set_preempt_function($previous, $previousInterval);
            }
        }
    }
}
