<?php

declare(strict_types=1);

namespace phasync\Internal;

use Closure;
use Fiber;
use phasync\ext\LoopCode;
use phasync\Internal\Core\Buffers;
use phasync\Internal\Core\Core;
use phasync\Internal\Core\NativeCore;
use phasync\Internal\Core\PhpCore;
use phasync\Internal\Core\Wait;
use phasync\Internal\Driver\AbandonedQueries;
use phasync\Internal\Driver\Dispatcher;
use phasync\Internal\Driver\Driver;
use phasync\Internal\Driver\Gauges;
use phasync\Internal\Driver\Rounds;
use phasync\Internal\Driver\Tree;
use phasync\Internal\Io\Io;
use phasync\Internal\Io\Signals;
use phasync\Internal\Structure\Cancellation;
use phasync\Internal\Structure\Coroutines;
use phasync\Internal\Structure\Deferred;
use phasync\Internal\Structure\Failures;
use phasync\Internal\Structure\Group;
use phasync\Internal\Structure\Interruptions;
use phasync\Internal\Structure\Locals;
use phasync\Internal\Structure\Member;
use phasync\Internal\Structure\Meter;
use phasync\Internal\Structure\Preempted;
use phasync\Internal\Structure\Roots;
use phasync\Internal\Structure\Runs;
use phasync\Internal\Structure\Scope;
use phasync\Internal\Structure\Shields;
use phasync\Internal\Sync\Flags;
use phasync\Internal\Task\Handles;
use phasync\Internal\Task\Operations;
use phasync\Internal\Task\TaskRecords;
use phasync\Internal\Task\Tasks;
use phasync\Task;

/**
 * Makes the parts of the loop, and hands each what it uses. The public classes find them here.
 *
 * @internal
 */
#[LoopCode]
final class Loop
{
    /** The Core lasts as long as the process, so that a channel or a semaphore can outlive a loop. */
    public static Core $core;

    /** Replaced only where the old loop can never run again: after exit(), and in a child process. */
    public static self $current;

    /** Under `phasync run`, runs the signal handlers of a copy whose phasync::sleep() has ended. */
    public static ?Closure $afterSleep = null;

    public readonly Cancellation $cancellation;
    public readonly Preempted $preempted;
    public readonly Coroutines $coroutines;
    public readonly Handles $handles;
    public readonly Tasks $tasks;
    public readonly Flags $flags;
    public readonly Io $io;
    public readonly Signals $signals;
    public readonly Rounds $rounds;
    public readonly Driver $driver;
    public readonly Shields $shields;
    public readonly Failures $failures;
    public readonly Meter $meter;
    public readonly Tree $tree;
    private readonly Runs $runs;

    private function __construct(
        public readonly Roots $roots,
    ) {
        $core = self::$core;
        $interruptions = new Interruptions($core);
        $core->raise = $interruptions->raise(...);
        $deferred = new Deferred();
        $this->meter = $meter = new Meter($core);
        $this->tree = new Tree($core);
        $this->cancellation = $cancellation = new Cancellation($core);
        $this->shields = $shields = new Shields($cancellation);
        $this->failures = $failures = new Failures($cancellation);
        $this->preempted = $preempted = new Preempted($core, $meter);
        $coroutines = new Coroutines($core, $roots, $shields, $cancellation, $failures, $preempted, $deferred, $meter);
        $this->coroutines = $coroutines;
        $this->runs = new Runs($core, $coroutines, $failures);
        $this->io = $io = new Io($core, $coroutines);
        $this->signals = new Signals($core, $io, $deferred);
        $this->handles = new Handles($core, $coroutines, $failures);
        $records = new TaskRecords($coroutines, $failures, $deferred);
        $operations = new Operations($core, $io, $this->handles, $shields, $records);
        $this->tasks = new Tasks($core, $roots, $coroutines, $records, $operations);
        $this->flags = new Flags($core, $deferred);
        $gauges = new Gauges($core, $meter, $preempted);
        $dispatcher = new Dispatcher($core, $coroutines, $this->tasks, $preempted, $meter, $gauges);
        $this->rounds = new Rounds(
            $core,
            $io,
            $this->signals,
            $deferred,
            $cancellation,
            $preempted,
            $dispatcher,
            $meter,
            $gauges,
        );
        $runShielded = fn(Closure $fn, ?float $timeout): mixed => $this->shield(fn(): mixed => $this->run(
            $fn,
            [],
            $timeout,
        ));
        $queries = new AbandonedQueries($coroutines, $deferred, $runShielded);
        $this->driver = new Driver(
            $core,
            $io,
            $this->rounds,
            $deferred,
            $cancellation,
            $failures,
            $this->tree,
            $queries,
            $interruptions,
        );
    }

    public static function boot(): void
    {
        if (!isset(self::$current)) {
            $roots = new Roots();
            self::$core = \extension_loaded('phasync')
                ? new NativeCore($roots->refuseWait(...))
                : new PhpCore($roots->refuseWait(...), new Buffers($roots->hasOneFiber(...)));
            self::$current = new self($roots);
        }
    }

    /** Starts afresh. No coroutine of the present loop runs again. */
    public static function replace(): self
    {
        $old = self::$current;
        $old->roots->abandonAll($old);
        $old->signals->releaseUnused();
        self::$core->reset();
        return self::$current = new self($old->roots);
    }

    /** @param array<array-key, mixed> $args */
    public function run(Closure $fn, array $args = [], ?float $timeout = null): mixed
    {
        if (self::$core->inCoroutine()) {
            $this->io->noticeFork();
            return $this->runs->nested($fn, $args, $timeout, null);
        }
        return ($this->roots->wasCutShort() ? self::replace() : $this)->outermost($fn, $args, $timeout);
    }

    /**
     * Runs an outermost run() that has no body, until it is paused or empty. It can be resumed again.
     * Nothing is preempted, since starting the timer's thread would cost more than most such runs do.
     *
     * @param Closure(): void $start
     */
    public function resume(Group $root, Closure $start): void
    {
        if ($this->roots->wasCutShort()) {
            self::replace();
            return;
        }
        $this->io->noticeFork();
        try {
            $this->roots->during($root, fn() => $this->driver->drive($root, $start, 0.0));
        } finally {
            self::$core->current = null;
        }
    }

    /** @param ?int $isolate null for that of the caller */
    public function scope(Closure $fn, ?int $isolate = null, ?string $name = null): mixed
    {
        if (!self::$core->inCoroutine()) {
            return $this->run($name === null ? $fn : fn(): mixed => $this->scope($fn, null, $name));
        }
        /** @var Member $caller */
        $caller = self::$core->current;
        $outer = $caller->group->scope;
        $scope = new Scope();
        $scope->isolate = $isolate ?? $outer->isolate;
        $scope->name = $name ?? $outer->name;
        if ($name !== null) {
            $this->meter->noteName();
        }
        // The scope of an isolate has its caller's name, and the caller is charged for the rest of this turn.
        if (!$this->meter->isOn || $isolate !== null) {
            return $this->runs->nested($fn, [], null, $scope);
        }
        $this->meter->enter($scope);
        try {
            return $this->runs->nested($fn, [], null, $scope);
        } finally {
            $this->meter->enter($outer);
        }
    }

    public function local(object|string $key, ?Closure $make): mixed
    {
        $scope = $this->running()?->group->scope;
        if ($make === null) {
            return $scope?->locals?->get($key, null);
        }
        if ($scope === null) {
            throw new \LogicException(
                'phasync::local() needs a scope to keep its value in: call it inside phasync::run()',
            );
        }
        return ($scope->locals ??= new Locals(self::$core))->get($key, $make);
    }

    public function running(): ?Member
    {
        /** @var ?Member */
        return self::$core->current;
    }

    public function sleep(float $seconds): void
    {
        self::$core->caller();
        self::$core->block(Wait::SLEEP, $seconds); // Even an endless sleep is a timer, and so no deadlock.
    }

    public function cancel(Fiber|Task $handle): void
    {
        $this->shields->cancelByName($this->handles->find($handle));
    }

    public function shield(Closure $fn): mixed
    {
        return $this->shields->run($this->running(), $fn);
    }

    /** @param array<array-key, mixed> $args */
    private function outermost(Closure $fn, array $args, ?float $timeout): mixed
    {
        $this->io->noticeFork();
        $owner = new Member();
        $owner->nested = $root = new Group(new Scope(), $owner);
        $root->scope->isolate = \extension_loaded('phasync') ? \phasync\ext\isolate_current() : 0;
        $queueBody = fn() => $this->coroutines->queueBody($root, fn(): mixed => $this->body($fn, $args));
        if ($timeout !== null) {
            self::$core->setTimer($owner, $timeout);
        }
        try {
            $this->roots->during($root, fn() => $this->driver->drive($root, $queueBody));
        } finally {
            self::$core->current = null;
            self::$core->clearTimer($owner);
            $owner->nested = null;
            $this->signals->releaseUnused();
            $this->tasks->dropRunners();
            if (\extension_loaded('phasync')) {
                \phasync\ext\state_adopt();
            }
            $root->scope->locals?->release();
        }
        return $this->failures->conclude($root);
    }

    /**
     * Runs the body of the outermost run(). What that sets is still set afterwards.
     *
     * @param array<array-key, mixed> $args
     */
    private function body(Closure $fn, array $args): mixed
    {
        $result = $this->runs->runBody($fn, $args);
        if (self::$core instanceof PhpCore) {
            self::$core->buffers->publish();
        } else {
            \phasync\ext\state_publish();
        }
        return $result;
    }
}
