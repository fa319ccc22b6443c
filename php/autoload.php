<?php

declare(strict_types=1);

// The whole loop loads now: a process that is out of descriptors cannot open a class file later.
(static function (): void {
    if (class_exists(phasync::class, false)) {
        return;
    }
    $load = static function (string $folder, string $classes): void {
        foreach (explode(' ', $classes) as $class) {
            require_once __DIR__ . "/src/{$folder}{$class}.php";
        }
    };
    $load('Internal/Core/', 'Argument Forks Sparse Stack Status Wait Wake Coroutine Core WaitQueue');
    if (extension_loaded('phasync')) {
        $load('Internal/', 'Core/NativeCore NativeSpawner Extension Sync/NativeReceiver Sync/NativeSender');
        class_alias(phasync\Internal\NativeSpawner::class, phasync\Internal\Spawner::class);
        class_alias(phasync\Internal\Sync\NativeReceiver::class, phasync\Internal\Sync\Receiver::class);
        class_alias(phasync\Internal\Sync\NativeSender::class, phasync\Internal\Sync\Sender::class);
    } else {
        $load('Internal/', 'Core/Timers Core/Buffer Core/Buffers Core/PhpCore Spawner Sync/Receiver Sync/Sender');
        $load('', 'Uninterruptible');
    }
    $load(
        'Internal/Structure/',
        'Locals Scope Errors Group Member Trigger Failure Deferred OnFree Cancellation Shields Failures',
    );
    $load('Internal/Structure/', 'Interruptions Meter Roots Preempted Coroutines Runs');
    $load('Internal/Io/', 'Listener Io GuardedHandler Signals');
    $load('Internal/Task/', 'TaskCoroutine TaskRecords Handles Operations Tasks');
    $load('Internal/Sync/', 'Channel Flags Select');
    $load('Internal/Driver/', 'BackgroundTimers Gauges Tree Dump Deadlock PriorityBoost Dispatcher Rounds');
    $load('Internal/Driver/', 'AbandonedQueries Driver');
    $load('Internal/', 'Loop Flow/Race Flow/Mapping Flow/Mapped Flow/Retry Pools/Permits Pools/IdleList Pools/Probe');
    $load('Internal/', 'Promises/Settlement Promises/Promises Inspect/Stats');
    $load('Internal/Topics/', 'Sink Waiter Backlog PacedQueue Subscription Link Registry');
    $load('Internal/Process/', 'OnExit Report Marshal ChildSide Child Fork OrphanKiller');
    $load('Internal/Process/', 'Supervision WorkerSide Worker Reloads Supervisor');
    $load('', 'CancelledException ChannelClosedException DeadlockException MoreFailuresException ProcessException');
    $load('', 'TimeoutException PollerInterface StreamSelectPoller Op Task ReadChannel WriteChannel WaitGroup');
    $load('', 'Semaphore Pool PoolClosedException EventLoop Workers Isolate Shared RejectedException');
    $load('', 'SubscriberDroppedException Topic phasync');
    // The rest is for some programs only, or names the classes of other libraries. A server loads its part as it starts.
    spl_autoload_register(static function (string $class): void {
        $file = __DIR__ . '/src/' . strtr(substr($class, strlen('phasync\\')), '\\', '/') . '.php';
        if (str_starts_with($class, 'phasync\\') && is_file($file)) {
            require $file;
        }
    });
})();

phasync\Internal\Loop::boot();
if (phasync\Internal\Loop::$core instanceof phasync\ext\Core) {
    phasync\Internal\Extension::bind(phasync\Internal\Loop::$core);
}
phasync\Internal\Process\ChildSide::goFirstAtShutdown();
