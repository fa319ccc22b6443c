<?php

/** The API of phasync.so, for editors and analysers. Never load this file. */

declare(strict_types=1);

namespace phasync {
    /** No preemption in or under the function that carries this. */
    #[\Attribute(\Attribute::TARGET_FUNCTION | \Attribute::TARGET_METHOD)]
    final class Uninterruptible {}
}

namespace phasync\ext {
    use phasync\Internal\Core\Coroutine;
    use phasync\Internal\Core\Status;
    use phasync\Internal\Structure\Group;
    use phasync\Internal\Structure\Member;

    /**
     * True while a loop that was compiled for the JIT is to call checkpoint().
     *
     * @internal
     */
    const DUE = false;

    /**
     * No preemption in the methods of the class that carries this. What they call is not affected.
     *
     * @internal
     */
    #[\Attribute(\Attribute::TARGET_CLASS)]
    final class LoopCode {}

    /**
     * The methods of the library's NativeCore. Its interface Core describes them.
     *
     * @internal
     */
    abstract class Core
    {
        public function __construct(Coroutine $sample) {}

        public function caller(): Coroutine {}

        public function inCoroutine(): bool {}

        /** @param array<array-key, mixed> $args */
        public function start(Coroutine $coroutine, \Closure $fn, array $args): Status {}

        public function resume(Coroutine $coroutine): Status {}

        public function suspend(Status $status): void {}

        public function yield(): void {}

        public function block(int $wait, ?float $timeout = null): mixed {}

        public function wake(Coroutine $waiter, mixed $value = null): bool {}

        public function ready(Coroutine $coroutine, bool $first = false): void {}

        public function next(): ?Coroutine {}

        public function countReady(): int {}

        public function beginRound(): ?Coroutine {}

        public function runRound(): Status {}

        public function countTurns(): int {}

        public function endRound(): void {}

        public function setTimer(Coroutine $owner, float $seconds): void {}

        public function clearTimer(Coroutine $owner): void {}

        public function nextDeadline(): ?int {}

        public function newSlot(): int {}

        public function park(int $slot, Coroutine $waiter, bool $polled): bool {}

        public function unpark(int $slot): bool {}

        public function vacate(int $slot, Coroutine $waiter): void {}

        public function countPolled(): int {}

        /** @return list<Coroutine> */
        public function vacatePolled(): array {}

        public function countHeld(): int {}

        /** The $sleep of manage(). */
        public function sleep(int $microseconds): bool {}

        public function reset(): void {}
    }

    /**
     * The method that phasync inherits.
     *
     * @internal
     */
    abstract class Spawner
    {
        protected static function bind(
            Core $core,
            \Closure $go,
            \Closure $started,
            Member $spare,
            Group $sample,
        ): void {}

        /** @param array<array-key, mixed> $args */
        public static function go(\Closure $fn, array $args = []): \Fiber {}
    }

    /**
     * The method that a ReadChannel inherits.
     *
     * @internal
     */
    abstract class Receiver
    {
        public function read(?float $timeout = null): mixed {}
    }

    /**
     * The method that a WriteChannel inherits.
     *
     * @internal
     */
    abstract class Sender
    {
        public function write(mixed $value, ?float $timeout = null): void {}
    }

    /** Waits on streams with epoll, for any event loop that is built on Fibers. */
    final class Poller
    {
        /**
         * @param \Closure(): int $getSlot a negative slot makes a hooked call block instead of parking
         * @param \Closure(int, float): void $park suspends the caller until its slot is unparked, or throws
         * @param \Closure(int): bool $unpark
         */
        public function __construct(\Closure $getSlot, \Closure $park, \Closure $unpark) {}

        /**
         * Waits up to $maxTime seconds, or with null for as long as it takes. Then unparks each waiter whose stream is
         * ready, at its end, failed or closed.
         */
        public function poll(?float $maxTime): void {}

        /** Parks until $stream can be read. A $timeout of null is none, and reaches $park as PHP_FLOAT_MAX. */
        public function readable(mixed $stream, ?float $timeout = PHP_FLOAT_MAX): void {}

        /** As readable(), until $stream can be written. */
        public function writable(mixed $stream, ?float $timeout = PHP_FLOAT_MAX): void {}

        /**
         * Has poll() unpark $slot when $stream is readable (1), writable (2) or either (3).
         *
         * @internal
         * @return int a watch for unwatch(), or minus the directions that are ready without a wait
         */
        public function watch(mixed $stream, int $mode, int $slot): int {}

        /**
         * Ends a watch and returns the directions that became ready.
         *
         * @internal
         */
        public function unwatch(int $watch): int {}

        /**
         * In a forked child, gives this Poller an epoll instance of its own, with no watches.
         *
         * @internal
         */
        public function reopen(): void {}

        /**
         * Makes poll() return for $signal, even if it came just before. Call after pcntl_signal().
         *
         * @internal
         */
        public function wakeOnSignal(int $signal): void {}
    }

    /**
     * Has $fn called between two iterations of a loop, in code that has run for $minInterval seconds
     * without a switch of Fibers. Returns the previous closure; null turns it off.
     */
    function set_preempt_function(?\Closure $fn, float $minInterval = 0.1): ?\Closure {}

    /**
     * Lets a loop be stopped where it cannot be preempted, while a preempt function is set.
     *
     * While a slice is overdue and a switch is forbidden, $fn(false) is called about once a millisecond, and says
     * whether to stop the running Fiber. It is also called after a preempt function that has not switched. After true,
     * $fn(true) is called between two iterations, and is to throw. That waits only for LoopCode, and for an
     * Uninterruptible function in this Fiber or one that resumed it. $fn cannot switch Fibers, and is not called while
     * it runs.
     *
     * @internal
     * @param (\Closure(bool): bool)|null $fn
     */
    function set_stop_function(?\Closure $fn): void {}

    /**
     * Has $fn given what an asynchronous signal handler throws into LoopCode, which then goes on where it was.
     * $fn runs in the handler's place: it cannot switch Fibers, and must not throw.
     *
     * @internal
     * @param (\Closure(\Throwable): mixed)|null $fn
     */
    function set_signal_error_function(?\Closure $fn): void {}

    /**
     * Makes the slice of the running Fiber overdue, so that it is preempted at the next place where it may be.
     *
     * @internal
     */
    function end_slice(): void {}

    /**
     * What a coroutine would get that started now: error handlers, and the buffers that capture it.
     * Each number from these functions is for one state_enter().
     *
     * @internal
     */
    function state_inherit(): int {}

    /**
     * Takes out the state of the running coroutine, which gets that of the loop.
     *
     * @internal
     */
    function state_leave(): int {}

    /**
     * Discards the state of the running coroutine, which gets $state, or that of the loop for 0.
     *
     * @internal
     */
    function state_enter(int $state): void {}

    /**
     * Ends the running coroutine's own output buffers, as the end of a script does.
     *
     * @internal
     */
    function state_flush(): void {}

    /**
     * Clears the last errors and cursors. The result changes with the error handlers and error_reporting(), and if
     * somebody keeps the running Fiber. It is -1 while the coroutine has a buffer open.
     *
     * @internal
     */
    function state_renew(): int {}

    /**
     * Makes the running coroutine's buffers everybody's, and keeps the rest of its state for state_adopt().
     *
     * @internal
     */
    function state_publish(): void {}

    /** @internal */
    function state_adopt(): void {}

    /**
     * The number of the isolate that the running Fiber is in; 0 outside any.
     *
     * @internal
     */
    function isolate_current(): int {}

    /**
     * Moves the running Fiber to that isolate, or to a new one if there is no such. Returns its number.
     *
     * @internal
     */
    function isolate_enter(int $id): int {}

    /**
     * Gives the running coroutine the error handlers that the running isolate's last run left, unless it was in that
     * isolate before. The result is for isolate_end_run().
     *
     * @internal
     */
    function isolate_begin_run(int $outer): int {}

    /**
     * Gives it back its own. Says whether the isolate has shutdown functions.
     *
     * @internal
     */
    function isolate_end_run(int $state): bool {}

    /**
     * Runs the shutdown functions of the running isolate.
     *
     * @internal
     */
    function isolate_shut_down(): void {}

    /**
     * After a fatal error, runs the shutdown functions of every isolate.
     *
     * @internal
     */
    function isolates_shut_down(): void {}

    /**
     * Runs the destructors of what only that isolate holds, and releases it.
     *
     * @internal
     */
    function isolate_end(int $id): void {}

    /**
     * Runs $task. Meanwhile a blocking call in a Fiber waits through $poller or $sleep.
     *
     * @param \Closure(int): mixed $sleep takes microseconds; by returning false it makes the call block instead
     * @param class-string<\Throwable> $timeoutException what the Poller's $park throws when its time is up
     */
    function manage(\Closure $task, Poller $poller, \Closure $sleep, string $timeoutException): mixed {}

    /**
     * How many calls of set_error_handler() have yet to be undone.
     *
     * @internal
     */
    function error_handler_depth(): int {}

    /**
     * Has $fn called for each query that is left on a server: with false when its call is cancelled, and with true when
     * its connection of pgsql is freed. $fn cannot switch Fibers, and must not throw.
     *
     * @internal
     * @param (\Closure(bool): mixed)|null $fn
     */
    function on_abandoned_query(?\Closure $fn): void {}

    /**
     * Asks a server to stop the next query whose call was cancelled. False if there is none.
     *
     * @internal
     */
    function stop_query(): bool {}

    /**
     * Waits for the query of the next connection that was freed, and closes that.
     *
     * @internal
     */
    function finish_query(): void {}

    /**
     * The $minInterval that set_preempt_function() was last given.
     *
     * @internal
     */
    function preempt_function_interval(): float {}

    /**
     * The setting phasync.preempt_interval.
     *
     * @internal
     */
    function preempt_interval(): float {}

    /**
     * Whether the Fiber of the caller may be preempted where it is.
     *
     * @internal
     */
    function may_preempt(): bool {}

    /**
     * What a loop that was compiled for the JIT calls between iterations. Returns false.
     *
     * @internal
     */
    function checkpoint(): bool {}

    /**
     * In a forked child: drops the parent's destructors, shutdown functions, output buffers and accepted
     * connections, but for those of $keep, and has the kernel kill this process when the parent ends.
     *
     * @internal
     * @param array<array-key, mixed> $keep
     */
    function detach(array $keep): void {}

    /**
     * Whether $signal is ignored, as it may have been since before PHP started.
     *
     * @internal
     */
    function ignores_signal(int $signal): bool {}

    /**
     * Ends a forked child at once, with none of PHP's shutdown.
     *
     * @internal
     */
    function quit(): void {}

    /**
     * Sends SIGKILL to a forked child, unless a process is writing to the OPcache that they share.
     *
     * @internal
     */
    function try_kill(int $child): bool {}

    /**
     * In a forked child: has a crash, SIGABRT or a fatal error send the running Fiber's frames over $socket.
     *
     * @internal
     */
    function trace_death(mixed $socket): void {}

    /**
     * The connections of an HTTP server. No call waits, and one with the id of a request that has ended does nothing.
     *
     * @internal
     */
    final class HttpServer
    {
        /** @param array<array-key, mixed> $options the properties of phasync\Http\Options */
        public function __construct(array $options, \phasync\Http\Request $sample) {}

        /** @return resource readable when a turn is due */
        public function stream(): mixed {}

        /** Takes up to $most connections, without TLS if $isPlain. Throws RuntimeException if it can take none for now. */
        public function accept(mixed $listener, int $most, bool $isPlain): int {}

        public function beginTurn(): void {}

        /**
         * Null ends the turn. A number is an id shifted by two bits, above its news: 0 to try a call again, 1 for
         * a client that has left, 2 for a timeout.
         *
         * @return \phasync\Http\Request|int|null a request is to be released in the end
         */
        public function next(mixed $exchanges): mixed {}

        /** @return array{int, int, int, int, int, int} connections, requests; queued, running, long-lived; bytes buffered */
        public function counts(): array {}

        /** Asks every client to go. */
        public function drain(): void {}

        /** Answers every request that has no reply with $status, and cuts the replies that are unfinished. */
        public function abandon(int $status): void {}

        /** @return string|bool|null a piece of the body; true to wait, null at the end, false if the rest is lost */
        public function read(int $id): mixed {}

        /** @return string|true|null a WebSocket's message; true to wait, null once it has closed */
        public function receive(int $id): mixed {}

        /** Of the last message received. */
        public function wasBinary(): bool {}

        /** 0 while the WebSocket is open. */
        public function closeCode(int $id): int {}

        public function release(int $id): void {}

        /**
         * True if the body is too long to take at once: none is sent, and the reply is open.
         *
         * @param array<array-key, mixed> $headers
         */
        public function respond(int $id, int $status, array $headers, string $reason, string $body): bool {}

        /**
         * True if the reply is open.
         *
         * @param array<array-key, mixed> $headers
         */
        public function begin(int $id, int $status, array $headers, string $reason, bool $areEvents): bool {}

        /** @param array<array-key, mixed> $headers */
        public function sendFile(int $id, int $status, array $headers, string $reason, string $path): void {}

        /**
         * True if the WebSocket is open.
         *
         * @param array<array-key, mixed> $headers
         */
        public function upgrade(int $id, int $status, array $headers, string $reason): bool {}

        /** Takes all of $data. False if the client has left. */
        public function write(int $id, string $data): bool {}

        public function finish(int $id): bool {}

        /** @return ?bool false to wait, null if the client has left */
        public function hasRoom(int $id): mixed {}

        /** Answers with $status, or cuts a reply that has begun. */
        public function fail(int $id, int $status): void {}

        /**
         * @param ?bool $binary
         * @return ?bool false, with nothing sent, to wait; null once the WebSocket has closed
         */
        public function send(int $id, string $message, mixed $binary): mixed {}

        public function close(int $id, int $code, string $reason): void {}

        /** @param array<int, int> $ids WebSockets, which get $message over the next turns */
        public function broadcast(array $ids, string $message): void {}

        /** The bytes of the broadcasts that have not gone out. */
        public function broadcastBacklog(): int {}
    }

    /**
     * Throws unless HttpServer would send these.
     *
     * @internal
     * @param array<array-key, mixed> $headers
     */
    function check_http_head(int $status, array $headers, string $reason): void {}

    /**
     * Where a request's path leads under $root. Null for nowhere, outside it, or a dotfile.
     *
     * @internal
     * @return ?array{string, string, string, bool} the real path, the decoded path to it, the rest, whether a directory
     */
    function resolve_http_path(string $root, string $path): ?array {}

    /** @internal */
    function close_on_exec(mixed $socket): void {}

    /** @internal Makes PHP_SAPI say "phasync" in code that is compiled from now on. */
    function sapi_rename(): void {}

    /**
     * @internal
     * @param array<string, string> $settings what each request starts from
     * @param string $library the folder of the library's code
     */
    function request_configure(array $settings, string $library): void {}

    /**
     * Puts the running coroutine in a new request and its isolate, and returns the number of that.
     *
     * @internal
     * @param array<string, string> $server
     * @param ?string $directory that of the script; null for a closure
     * @mago-expect lint:excessive-parameter-list
     */
    function request_begin(
        mixed $page,
        string $head,
        bool $isSecure,
        array $server,
        mixed $body,
        int $length,
        mixed $directory,
    ): int {}

    /** @internal Runs a closure, a script, or for null the shutdown functions. True if that has exited or failed. */
    function request_run(mixed $code): bool {}

    /** @internal */
    function request_has_shutdown_functions(): bool {}

    /**
     * Ends the output, and gives what is left of the reply. Null if that has been done.
     *
     * @internal
     * @return ?array{?array{int, list<string>, string, int}, string}
     */
    function request_finish(): mixed {}

    /**
     * The same, and ends the request.
     *
     * @internal
     * @return ?array{?array{int, list<string>, string, int}, string}
     */
    function request_end(): mixed {}

    /** @internal */
    function request_page(): mixed {}

    /**
     * @internal
     * @return ?\SessionHandlerInterface the object that session_set_save_handler() was given
     */
    function session_handler(): mixed {}

    /**
     * @internal
     * @return list<object> the pages whose time has run out
     */
    function requests_overdue(): array {}

    /** @internal Takes the seconds between two looks at a file. Below 0 is never. */
    function scripts_configure(int $interval): void {}

    /** @internal With true, `opcache.file_update_protection` counts back from the present. With false, it is off. */
    function scripts_protect(bool $isOn): void {}

    /**
     * @internal
     * @return ?string a file that has changed, and that only a new worker can load again
     */
    function script_changed(): mixed {}

    /** @internal Compiled code calls it, as it does the next four. */
    function exiting(mixed $status): mixed {}

    /** @internal */
    function script_declares(string $name, int $isClass, int $line, int $place): bool {}

    /** @internal */
    function script_remembers(string $constants): void {}

    /** @internal */
    function script_name(mixed $name): mixed {}

    /** @internal */
    function script_flags(): int {}
}
