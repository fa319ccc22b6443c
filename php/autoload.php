<?php

declare(strict_types=1);

// Everything loads now: a process that is out of descriptors cannot open a class file later.
if (!class_exists(phasync\Uninterruptible::class, false)) {
    require_once __DIR__ . '/src/Uninterruptible.php';
}
require_once __DIR__ . '/src/CancelledException.php';
require_once __DIR__ . '/src/ChannelClosedException.php';
require_once __DIR__ . '/src/DeadlockException.php';
require_once __DIR__ . '/src/TimeoutException.php';
require_once __DIR__ . '/src/PollerInterface.php';
require_once __DIR__ . '/src/StreamSelectPoller.php';
require_once __DIR__ . '/src/Internal/Sparse.php';
require_once __DIR__ . '/src/Internal/Wait.php';
require_once __DIR__ . '/src/Internal/Wake.php';
require_once __DIR__ . '/src/Internal/Handback.php';
require_once __DIR__ . '/src/Internal/Argument.php';
require_once __DIR__ . '/src/Internal/Coroutine.php';
require_once __DIR__ . '/src/Internal/TaskCoroutine.php';
require_once __DIR__ . '/src/Internal/Scope.php';
require_once __DIR__ . '/src/Internal/Group.php';
require_once __DIR__ . '/src/Internal/Failure.php';
require_once __DIR__ . '/src/Internal/OnFree.php';
require_once __DIR__ . '/src/Internal/Timers.php';
require_once __DIR__ . '/src/Internal/WaitQueue.php';
require_once __DIR__ . '/src/Internal/Shields.php';
require_once __DIR__ . '/src/Internal/Listener.php';
require_once __DIR__ . '/src/Internal/Preempted.php';
require_once __DIR__ . '/src/Internal/Scheduler.php';
require_once __DIR__ . '/src/Internal/Lifecycle.php';
require_once __DIR__ . '/src/Internal/Io.php';
require_once __DIR__ . '/src/Internal/Driver.php';
require_once __DIR__ . '/src/Internal/Runs.php';
require_once __DIR__ . '/src/Internal/Operations.php';
require_once __DIR__ . '/src/Internal/Tasks.php';
require_once __DIR__ . '/src/Internal/Flags.php';
require_once __DIR__ . '/src/Internal/Signals.php';
require_once __DIR__ . '/src/Internal/Channel.php';
require_once __DIR__ . '/src/Internal/Select.php';
require_once __DIR__ . '/src/Internal/Dump.php';
require_once __DIR__ . '/src/EventLoop.php';
require_once __DIR__ . '/src/Op.php';
require_once __DIR__ . '/src/Task.php';
require_once __DIR__ . '/src/ReadChannel.php';
require_once __DIR__ . '/src/WriteChannel.php';
require_once __DIR__ . '/src/WaitGroup.php';
require_once __DIR__ . '/src/Semaphore.php';
require_once __DIR__ . '/src/Pool.php';
require_once __DIR__ . '/src/ProcessException.php';
require_once __DIR__ . '/src/Internal/OnExit.php';
require_once __DIR__ . '/src/Internal/Report.php';
require_once __DIR__ . '/src/Internal/Parcel.php';
require_once __DIR__ . '/src/Internal/Child.php';
require_once __DIR__ . '/src/Internal/ChildSide.php';
require_once __DIR__ . '/src/Internal/Fork.php';
require_once __DIR__ . '/src/Internal/Warden.php';
require_once __DIR__ . '/src/Internal/Worker.php';
require_once __DIR__ . '/src/Internal/WorkerSide.php';
require_once __DIR__ . '/src/Internal/Supervisor.php';
require_once __DIR__ . '/src/Workers.php';
require_once __DIR__ . '/src/phasync.php';

// @mago-expect analysis:redundant-null-coalesce It is uninitialised unless this file has run before.
phasync\Internal\Scheduler::$instance ??= new phasync\Internal\Scheduler();
phasync\Internal\ChildSide::goFirstAtShutdown();
