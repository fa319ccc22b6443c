<?php

/** The API of phasync.so, for editors and analysers. Never load this file. */

declare(strict_types=1);

namespace phasync {
    /** No preemption in or under the function that carries this. */
    #[\Attribute(\Attribute::TARGET_FUNCTION | \Attribute::TARGET_METHOD)]
    final class Uninterruptible {}
}

namespace phasync\ext {
    use phasync\Http\Internal\IoStatus;
    use phasync\Http\Internal\ServerEvent;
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
     * The methods of the class that carries this run the loop's rounds. The exit() of a page unwinds no further.
     *
     * @internal
     */
    #[\Attribute(\Attribute::TARGET_CLASS)]
    final class Scheduler {}

    /**
     * @internal
     * @param string $directory that of the library's code, whose statics no isolate swaps and whose frames traces leave out
     * @param class-string $cancellation what a cancelled wait throws
     * @param class-string $isolate whose objects each own an isolate
     * @param class-string $shared the attribute that keeps a static out of isolates
     */
    function register_library(string $directory, string $cancellation, string $isolate, string $shared): void {}

    /** @internal Each is a method of a sample channel. Receiver and Sender call it with their own channel as its $this. */
    function register_channel(\Closure $read, \Closure $write): void {}

    /**
     * The methods of the library's NativeCore. Its interface Core describes them.
     *
     * @internal
     */
    abstract class Core
    {
        /** @param Coroutine $sample */
        public function __construct(object $sample) {}

        /** @return Coroutine */
        public function caller(): object {}

        public function inCoroutine(): bool {}

        /**
         * @param array<array-key, mixed> $args
         * @param Coroutine $coroutine
         * @return Status
         */
        public function start(object $coroutine, \Closure $fn, array $args): object {}

        /**
         * @param Coroutine $coroutine
         * @return Status
         */
        public function resume(object $coroutine): object {}

        /** @param Status $status */
        public function suspend(object $status): void {}

        public function yield(): void {}

        public function block(int $wait, ?float $timeout = null): mixed {}

        /** @param Coroutine $waiter */
        public function wake(object $waiter, mixed $value = null): bool {}

        /** @param Coroutine $coroutine */
        public function ready(object $coroutine, bool $first = false): void {}

        /** @return ?Coroutine */
        public function next(): ?object {}

        public function countReady(): int {}

        /** @return ?Coroutine */
        public function beginRound(): ?object {}

        /** @return Status */
        public function runRound(): object {}

        public function countTurns(): int {}

        public function endRound(): void {}

        /** @param Coroutine $owner */
        public function setTimer(object $owner, float $seconds): void {}

        /** @param Coroutine $owner */
        public function clearTimer(object $owner): void {}

        public function nextDeadline(): ?int {}

        public function newSlot(): int {}

        /** @param Coroutine $waiter */
        public function park(int $slot, object $waiter, bool $polled): bool {}

        public function unpark(int $slot): bool {}

        /** @param Coroutine $waiter */
        public function vacate(int $slot, object $waiter): void {}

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
        /**
         * @param Member $spare
         * @param Group $sample
         */
        protected static function bind(
            Core $core,
            \Closure $go,
            \Closure $started,
            object $spare,
            object $sample,
        ): void {}

        /**
         * @template T
         * @param \Closure(mixed...): T $fn
         * @param array<array-key, mixed> $args
         * @return \Fiber<mixed, mixed, T, mixed>
         */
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
     * Sets who says for how many seconds more a query of the running coroutine, which is cancelled, may wait.
     *
     * @internal
     * @param ?\Closure(): float $fn
     */
    function set_grace_function(?\Closure $fn): void {}

    /**
     * Keeps database connections between requests, and has connects wait for room, until its coroutine is cancelled.
     *
     * @internal
     */
    function maintain_connections(): void {}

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
     * For a supervisor: keeps OPcache's memory to itself, and makes a copy for its workers. False if there is none.
     *
     * @internal
     * @param array<string> $files are cached in no copy
     */
    function cache_separate(array $files): bool {}

    /** @internal Makes a new copy, for the workers that start from now on. */
    function cache_renew(): void {}

    /** @internal Goes back to the copy before. */
    function cache_revert(): void {}

    /** @internal Undoes cache_separate(). */
    function cache_release(): void {}

    /** @internal For a new worker: runs from the copy. */
    function cache_enter(): void {}

    /**
     * @internal
     * @return ?string `reset`, `full`, or `wasted` if it is full and OPcache itself would restart. Each comes once
     */
    function cache_trouble(): mixed {}

    /**
     * The socket over which workers ask for a process of the pool, and the one on which a master hears that.
     *
     * @internal
     * @return array{resource, resource}
     */
    function pool_channel(): array {}

    /**
     * Starts a master. A byte on its lifeline retires it, and the end of that stops it.
     *
     * @internal
     * @param array<string, string> $settings those in which a web server differs from the command line
     * @param string $firstClass the first that the file $library declares. A page that asks for a class of its top namespace loads the file
     * @return array{int, resource} its id and its lifeline
     */
    function pool_start(mixed $channel, string $library, array $settings, string $firstClass): array {}

    /**
     * @internal
     * @return ?string how the master has ended; null while it runs
     */
    function pool_reap(int $master): mixed {}

    /**
     * @internal
     * @return ?resource the socket to a new process; null while the channel is full
     */
    function pool_connect(mixed $channel): mixed {}

    /**
     * @internal
     * @param array<string, string> $server
     * @return array<string, string> that, and what the request says
     */
    function pool_variables(string $head, mixed $origin, array $server, int $length): array {}

    /**
     * @internal
     * @return array{int, list<string>, string, int} the status, the header lines, the reason, and the length or -1
     */
    function pool_head(string $message): array {}

    /**
     * Zend extensions other than OPcache, and modules that keep a request's state outside their globals.
     *
     * @internal
     * @return list<string>
     */
    function unshareable_extensions(): array {}

    /**
     * In a forked child: has a crash, SIGABRT or a fatal error send the running Fiber's frames over $socket.
     *
     * @internal
     */
    function trace_death(mixed $socket): void {}

    /** @internal 0 in the first process, and more in a forked child than in its parent. */
    function fork_depth(): int {}

    /**
     * Where a request has come from. Each address is null on a Unix socket.
     *
     * @internal
     */
    final class Origin
    {
        public function __construct() {}

        /** @return ?string the IP address of the peer, or of the client that a trusted proxy names */
        public function client(): mixed {}

        /** @return ?string the other end of the connection, with its port */
        public function peer(): mixed {}

        /** @return ?string the server's end of the connection, with its port */
        public function local(): mixed {}

        /** Whether the peer is a trusted proxy. */
        public function isProxied(): bool {}

        /** Whether the client speaks TLS, to the server or to a trusted proxy. */
        public function isSecure(): bool {}
    }

    /**
     * The connections of an HTTP server. No call waits, and one with the id of a request that has ended does nothing.
     *
     * @internal
     */
    final class HttpServer
    {
        /**
         * It makes objects of the classes of $request and $origin, and returns the cases that it is given.
         *
         * @param array<array-key, mixed> $options the properties of phasync\Http\Options
         * @param array<array-key, mixed> $statuses the cases of IoStatus, by name
         * @param array<array-key, mixed> $events the cases of ServerEvent, by name
         */
        public function __construct(array $options, object $request, object $origin, array $statuses, array $events) {}

        /** @return resource readable when a turn is due */
        public function stream(): mixed {}

        /** Takes up to $most connections, without TLS if $isPlain. Throws RuntimeException if it can take none for now. */
        public function accept(mixed $listener, int $most, bool $isPlain): int {}

        /** While this process is stuck in a call, a thread passes its idle connections into $queue, a Unix socket. */
        public function migrateThrough(mixed $queue): void {}

        /** As accept(), for the other end of such a queue. */
        public function adopt(mixed $queue, int $most): int {}

        public function beginTurn(): void {}

        /**
         * Returns a new request, which is to be released in the end; an event; or null at the end of the turn.
         *
         * @return \phasync\Http\Request|ServerEvent|null
         */
        public function next(mixed $exchanges): mixed {}

        /** The id of the request that the last event is for. */
        public function eventId(): int {}

        /** @return array{int, int, int, int, int, int} connections, requests; queued, running, long-lived; bytes buffered */
        public function counts(): array {}

        /**
         * The replies so far: how many have had each status; how many fall in each bucket, by its upper bound in seconds,
         * which is null for the last; and the seconds of them all.
         *
         * @return array{list<array{int, int}>, list<array{?float, int}>, float}
         */
        public function replyStats(): array {}

        /** Throws RuntimeException, and keeps the old file, if it cannot. */
        public function reopenLog(): void {}

        /** Asks every client to go. */
        public function drain(): void {}

        /** Answers every request that has no reply with $status, and cuts the replies that are unfinished. */
        public function abandon(int $status): void {}

        /**
         * Has the server send the files of a document root by itself, to requests for $host; '' is any other host.
         *
         * @param list<string> $links the paths of links that may lead out of it, such as /uploads
         */
        public function mount(string $host, string $root, bool $runsScripts, array $links): void {}

        /**
         * What a request is for under a root that is not mounted, as route_http_head() gives it.
         *
         * @return array{'file'|'text', int, list<string>, string}|array{'script', int, string, string, string, list<string>}|null
         */
        public function route(int $id, string $root, bool $runsScripts): mixed {}

        /** @return ?array{'script', int, string, string, string, list<string>} the script of a mounted root, once */
        public function script(int $id): mixed {}

        /** @return list<string> what is new for the error log */
        public function notices(): array {}

        /** @return string|IoStatus a piece of the body; or WouldBlock, End or Gone */
        public function read(int $id): mixed {}

        /** @return ?string the body, if all of it has come and none has been read */
        public function takeWholeBody(int $id): mixed {}

        /** @return string|IoStatus a WebSocket's message; or WouldBlock, or End once it has closed */
        public function receive(int $id): mixed {}

        /** Asks for an event once receive() would not block. */
        public function awaitMessage(int $id): void {}

        /** Whether the last message that was received is binary. */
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
         * Sends 103 Early Hints to a client that can take them. The status and the reason are not used.
         *
         * @param array<array-key, mixed> $headers
         */
        public function hint(int $id, int $status, array $headers, string $reason): void {}

        /**
         * True if the WebSocket is open.
         *
         * @param array<array-key, mixed> $headers
         */
        public function upgrade(int $id, int $status, array $headers, string $reason): bool {}

        /** Takes all of $data. False if the client has left. */
        public function write(int $id, string $data): bool {}

        public function finish(int $id): bool {}

        /** @return IoStatus Ok if the reply has room for more; or WouldBlock or Gone */
        public function room(int $id): mixed {}

        /** Answers with $status, or cuts a reply that has begun. */
        public function fail(int $id, int $status): void {}

        public function removeTimeout(int $id): void {}

        /** Whether the handler has had its time, though no turn has come to say so. False in a forked child. */
        public function isOverdue(int $id): bool {}

        /**
         * @param ?bool $binary
         * @return IoStatus Ok; or with nothing sent, WouldBlock or Gone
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
     * What a request is for under $root. An answer is a status, header lines, and a file's path or a text. A script is the
     * number of its mount, the real root, SCRIPT_NAME, PATH_INFO, and the names and values of further variables in turn.
     *
     * @internal
     * @return array{'file'|'text', int, list<string>, string}|array{'script', int, string, string, string, list<string>}|null
     */
    function route_http_head(string $head, string $root, bool $runsScripts): ?array {}

    /**
     * Prepares the state directory, and returns the path of the file through which workers get the domains' certificates.
     *
     * @internal
     * @param list<string> $domains
     */
    function acme_open(string $state, string $authority, array $domains): string {}

    /**
     * Gets the domain a certificate if one is due. It blocks the process, and throws RuntimeException on failure.
     *
     * @internal
     * @return array{int, bool} the Unix time at which the next is due, and whether this one is new
     */
    function acme_renew(string $state, string $authority, string $feed, string $domain, string $email): array {}

    /** @internal Those that the process may run on, or fewer under a quota of its control groups. */
    function available_cores(): int {}

    /** @internal */
    function close_on_exec(mixed $socket): void {}

    /** @internal Makes PHP_SAPI say "phasync" in code that is compiled from now on. */
    function sapi_rename(): void {}

    /**
     * Each closure is a method of a sample page, and is called with the running page as its $this.
     *
     * @internal
     * @param array<string, string> $settings what each request starts from
     * @mago-expect lint:excessive-parameter-list
     */
    function request_configure(
        array $settings,
        \Closure $send,
        \Closure $wait,
        \Closure $cancel,
        \Closure $recover,
        \Closure $log,
    ): void {}

    /**
     * Puts the running coroutine in a new request and its isolate, and returns the number of that.
     *
     * @internal
     * @param array<array-key, mixed> $server with an `argv`, it is a copy of a command-line script
     * @param ?string $directory that of the script; null for a closure
     * @mago-expect lint:excessive-parameter-list
     */
    function request_begin(
        mixed $page,
        string $head,
        mixed $origin,
        array $server,
        mixed $body,
        int $length,
        mixed $directory,
        int $kept,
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
     * @return list<object> the pages whose time has run out
     */
    function requests_overdue(bool $onlyRunning): array {}

    /** @internal Calls `$step($task)`. After a fatal error that costs only a page, it throws that page's cancellation. */
    function request_guard(mixed $step, mixed $task): void {}

    /** @internal The client of a request has left. True if the request is to be cancelled for that. */
    function request_abort(int $request): bool {}

    /** @internal What `memory_get_usage()` gives outside a request. In one, that counts only the request's own. */
    function memory_of_process(): int {}

    /** @internal The id of the user at the other end of a Unix socket. */
    function peer_user(mixed $socket): int {}

    /** @internal A digest of the statements, such as SET, by which the running page has changed a connection's session. */
    function session_changes(mixed $connection): int {}

    /**
     * @internal Gives the running Fiber its own values of variables, in the place of any that it had.
     *
     * @param list<mixed> $replaced References in twos: a variable, and a cell with the value that it has in this Fiber.
     * @param list<mixed> $offset The same for integers, where the cell has what this Fiber adds to the variable.
     */
    function coroutine_variables(array $replaced, array $offset): void {}

    /** @internal Sends a signal to the copy of a script that is that request. */
    function copy_signal(int $request, int $signal): void {}

    /** @internal Runs the asynchronous signal handlers that are due in the running copy. */
    function copy_dispatch(): void {}

    /**
     * @internal
     * @return list<array{int, bool}> each copy that has got a signal since the last call, and whether that has killed it
     */
    function copies_interrupted(): array {}

    /** @internal Once, for a copy that has ended: its exit status, or the negative of the signal that killed it. */
    function copy_status(int $request): int {}

    /**
     * Gives every realm the classes and functions that the files have declared, and one set of their statics.
     *
     * @internal
     * @param array<string, bool> $files for each, whether it calls methods that an application may have written
     * @param \Closure(string): void $load loads any other class of the namespace, into the realm that asks for it
     */
    function realms_prepare(array $files, string $namespace, mixed $load): void {}

    /**
     * Until the realm is frozen or ends, $judge says of each call of a built-in function that is not pure whether to make it.
     *
     * @internal
     * @param \Closure(string, string, ?object, list<mixed>): bool $judge gets the class, the name, `$this` and the arguments
     * @param string $reader the end of the name of the one file that may pass `$_SERVER` to a function
     * @param string $constant one that the boot must not ask for
     */
    function boot_watch(mixed $judge, string $reader, string $constant): void {}

    /** @internal Runs a file among the globals, and gives what that returns. */
    function boot_require(string $file): mixed {}

    /** @internal Whether it is a closure whose code only includes a file that follows from its argument. */
    function boot_only_loads(mixed $loader): bool {}

    /**
     * Keeps the running realm as it is now. Gives null, or else a text or a value that stands in the way.
     *
     * @internal
     * @param \Closure(mixed): ?array $save for a built-in object or a resource: what puts it back, and what it holds
     * @param array<string, string> $seams for each of some files, the code that runs in its place
     * @param \Closure(string, bool): ?bool $origin gets a file and whether it is autoloaded. Null if its code may not stay, and true if it is hidden
     * @param \Closure(): ?string $change a text if the request has changed the autoloaders, which ends the realm
     * @param list<object> $loaders those whose properties say where a class is
     * @param string $constant a float that each request may define anew
     * @mago-expect lint:excessive-parameter-list
     */
    function boot_freeze(
        mixed $root,
        mixed $save,
        array $seams,
        mixed $origin,
        mixed $change,
        array $loaders,
        string $constant,
    ): mixed {}

    /** @internal After a request: a list of the files whose code has stayed in the kept realm, or a text that says why it is gone. */
    function realm_outcome(int $realm): mixed {}

    /** @internal Ends a kept realm that no request has. */
    function realm_discard(int $realm): void {}

    /** @internal Frees the spare tables that no realm has needed since the last call. */
    function realms_trim(): void {}

    /** @internal Starts an isolate from what another has, and gives its number. */
    function isolate_copy(int $id): int {}

    /** @internal Notes the state of the objects that an isolate has made, and that it or $page leads to. */
    function isolate_freeze(int $id, mixed $page, mixed $save): void {}

    /** @internal Puts that state back. False if destructors go on changing it. */
    function isolate_roll_back(int $id): bool {}

    /** @internal Forgets that state. */
    function isolate_thaw(int $id): void {}

    /** @internal With true, `opcache.file_update_protection` holds. With false, it is off. */
    function scripts_protect(bool $isOn): void {}

    /** @internal Compiled code calls it before `exit`, until PHP 8.4. */
    function exiting(mixed $status): mixed {}
}
