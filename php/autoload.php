<?php

declare(strict_types=1);

// The whole loop loads now: a process that is out of descriptors cannot open a class file later.
if (!class_exists(phasync\Uninterruptible::class, false)) {
    require_once __DIR__ . '/src/Uninterruptible.php';
}
(static function (): void {
    $folders = [
        '' => 'CancelledException ChannelClosedException DeadlockException MoreFailuresException ProcessException
            TimeoutException PollerInterface StreamSelectPoller Op Task ReadChannel WriteChannel WaitGroup Semaphore
            Pool EventLoop Workers phasync',
        'Internal/Core/' => 'Argument Sparse Status Wait Wake Coroutine Core Timers PhpCore WaitQueue',
        'Internal/Structure/' => 'Scope Errors Group Member Failure Deferred OnFree Cancellation Shields Failures Roots
            Preempted Coroutines Runs',
        'Internal/Io/' => 'Listener Io GuardedHandler Signals',
        'Internal/Task/' => 'TaskCoroutine TaskRecords Handles Operations Tasks',
        'Internal/Sync/' => 'Channel Flags Select',
        'Internal/Driver/' => 'Dump Deadlock Overtaking Dispatcher Rounds Driver',
        'Internal/' => 'Loop',
        'Internal/Process/' => 'OnExit Report Marshal ChildSide Child Fork OrphanKiller WorkerSide Worker Supervisor',
    ];
    foreach ($folders as $folder => $classes) {
        foreach (array_filter(explode(' ', strtr($classes, "\n", ' '))) as $class) {
            require_once __DIR__ . "/src/{$folder}{$class}.php";
        }
    }
})();

phasync\Internal\Loop::boot();
phasync\Internal\Process\ChildSide::goFirstAtShutdown();
