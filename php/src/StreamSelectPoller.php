<?php

declare(strict_types=1);

namespace phasync;

use Closure;
use phasync\ext\LoopCode;
use phasync\Internal\Core\Argument;

/** The poller that needs no extension. It cannot wait on a descriptor of 1024 or above. */
#[LoopCode]
final class StreamSelectPoller implements PollerInterface
{
    private const READ = 1;
    private const WRITE = 2;
    private const MAX_POLL_SECONDS = 86_400.0;

    /** @var array<int, array<int, resource>> direction => watch => stream, until it is ready */
    private array $streams = [self::READ => [], self::WRITE => []];

    /** @var array<int, array<int, true>> direction => id of each stream that has a waiter */
    private array $taken = [self::READ => [], self::WRITE => []];

    /** @var array<int, array{slot: int, stream: int, mode: int, ready: int}> */
    private array $watches = [];

    private int $lastWatch = 0;

    /**
     * @param Closure(): int $getSlot
     * @param Closure(int, float): void $park
     * @param Closure(int): bool $unpark
     */
    public function __construct(
        private readonly Closure $getSlot,
        private readonly Closure $park,
        private readonly Closure $unpark,
    ) {}

    #[\Override]
    public function poll(?float $maxTime): void
    {
        $maxTime = Argument::seconds($maxTime ?? PHP_FLOAT_MAX, 'maxTime');
        $ready = [];
        foreach ($this->streams as $direction => $streams) {
            $ready[$direction] = array_filter($streams, static fn(mixed $s): bool => !\is_resource($s));
        }
        if ($ready[self::READ] === [] && $ready[self::WRITE] === []) {
            $ready = $this->select((int) ceil(min($maxTime, self::MAX_POLL_SECONDS) * 1e6));
        }
        $slots = [];
        foreach ($ready as $direction => $streams) {
            foreach ($streams as $watch => $_) {
                if (!isset($this->watches[$watch])) {
                    continue;
                }
                $this->watches[$watch]['ready'] |= $direction;
                $slots[$watch] = $this->watches[$watch]['slot'];
                unset($this->streams[self::READ][$watch], $this->streams[self::WRITE][$watch]);
            }
        }
        foreach ($slots as $slot) {
            ($this->unpark)($slot);
        }
    }

    #[\Override]
    public function readable(mixed $stream, ?float $timeout = PHP_FLOAT_MAX): void
    {
        $this->wait($stream, self::READ, $timeout);
    }

    #[\Override]
    public function writable(mixed $stream, ?float $timeout = PHP_FLOAT_MAX): void
    {
        $this->wait($stream, self::WRITE, $timeout);
    }

    /**
     * Has poll() unpark $slot when $stream is ready in a direction of $mode.
     *
     * @internal
     * @return int a watch for unwatch(), or minus the directions that are ready without a wait
     */
    public function watch(mixed $stream, int $mode, int $slot): int
    {
        $stream = Argument::stream($stream);
        $id = (int) $stream;
        foreach ([self::READ => 'read from', self::WRITE => 'write to'] as $direction => $verb) {
            if (($mode & $direction) !== 0 && isset($this->taken[$direction][$id])) {
                throw new \LogicException("Another coroutine already waits to {$verb} this stream");
            }
        }
        $ready = self::readyWithoutWait($stream, $mode);
        if ($ready !== 0) {
            return -$ready;
        }
        $watch = ++$this->lastWatch;
        $this->watches[$watch] = ['slot' => $slot, 'stream' => $id, 'mode' => $mode, 'ready' => 0];
        foreach ([self::READ, self::WRITE] as $direction) {
            if (($mode & $direction) !== 0) {
                $this->streams[$direction][$watch] = $stream;
                $this->taken[$direction][$id] = true;
            }
        }
        return $watch;
    }

    /**
     * Ends a watch and returns the directions that became ready.
     *
     * @internal
     */
    public function unwatch(int $watch): int
    {
        $ended = $this->watches[$watch] ?? null;
        if ($ended === null) {
            return 0;
        }
        unset($this->watches[$watch]);
        foreach ([self::READ, self::WRITE] as $direction) {
            if (($ended['mode'] & $direction) !== 0) {
                unset($this->streams[$direction][$watch], $this->taken[$direction][$ended['stream']]);
            }
        }
        return $ended['ready'];
    }

    /**
     * Forgets every watch: a forked child starts so.
     *
     * @internal
     */
    public function reopen(): void
    {
        $this->streams = [self::READ => [], self::WRITE => []];
        $this->taken = [self::READ => [], self::WRITE => []];
        $this->watches = [];
    }

    private function wait(mixed $stream, int $mode, ?float $timeout): void
    {
        $timeout = Argument::timeout($timeout) ?? PHP_FLOAT_MAX;
        $slot = ($this->getSlot)();
        $watch = $this->watch($stream, $mode, $slot);
        if ($watch < 0) {
            return;
        }
        try {
            ($this->park)($slot, $timeout);
        } finally {
            $this->unwatch($watch);
        }
    }

    /** @return array<int, array<int, resource>> direction => watch => stream */
    private function select(int $microseconds): array
    {
        [self::READ => $read, self::WRITE => $write] = $this->streams;
        $seconds = intdiv($microseconds, 1_000_000);
        if ($read === [] && $write === []) {
            // @mago-expect analysis:possibly-invalid-argument(2) Zero is valid too.
            time_nanosleep($seconds, ($microseconds % 1_000_000) * 1000);
            return [];
        }
        $problem = self::trySelect($read, $write, $seconds, $microseconds % 1_000_000);
        if ($problem === null) {
            return [self::READ => $read, self::WRITE => $write];
        }
        if (str_contains($problem, 'Unable to select [4]')) {
            return []; // EINTR
        }
        // A stream changed under its waiter. Wake that one, so that its next call says how.
        $broken = [];
        foreach ($this->streams as $direction => $streams) {
            $broken[$direction] = array_filter($streams, static fn(mixed $s): bool => self::problemWith($s) !== null);
        }
        return $broken;
    }

    /**
     * Refuses here what stream_select() cannot take, so that it fails its own waiter alone.
     *
     * @param resource $stream
     */
    private static function readyWithoutWait(mixed $stream, int $mode): int
    {
        $meta = stream_get_meta_data($stream);
        if (\in_array($meta['stream_type'], ['MEMORY', 'TEMP', 'RFC2397', 'Input'], strict: true)) {
            return $mode;
        }
        if ($meta['stream_type'] === 'STDIO' && $meta['seekable']) {
            return $mode;
        }
        if (($mode & self::READ) !== 0 && $meta['unread_bytes'] > 0) {
            $read = [];
            $write = ($mode & self::WRITE) !== 0 ? [$stream] : [];
            $writable = $write !== [] && self::trySelect($read, $write, 0, 0) === null && $write !== [];
            return $writable ? $mode : self::READ;
        }
        $problem = self::problemWith($stream);
        if ($problem === null) {
            return 0;
        }
        $found = [];
        if (preg_match('/at least as high as (\d+)/', $problem, $found) === 1) {
            throw new \RuntimeException(
                "Cannot wait on descriptor {$found[1]}: stream_select() takes descriptors below 1024 only. "
                . 'Load the phasync extension, which has no such limit',
            );
        }
        throw new \ValueError("Argument \$stream has no descriptor to wait on: {$problem}");
    }

    /** @param resource $stream */
    private static function problemWith(mixed $stream): ?string
    {
        $read = [$stream];
        $write = [];
        $problem = self::trySelect($read, $write, 0, 0);
        return $problem === null || str_contains($problem, 'Unable to select [4]') ? null : $problem;
    }

    /**
     * Returns what stream_select() complained of, out of sight of the program's error handler.
     *
     * @param array<int, resource> $read
     * @param array<int, resource> $write
     * @mago-expect analysis:reference-constraint-violation(2) stream_select() keeps the keys.
     */
    private static function trySelect(array &$read, array &$write, int $seconds, int $microseconds): ?string
    {
        /** @var ?string $problem */
        $problem = null;
        $previous = set_error_handler(static function (int $level, string $message, string $file, int $line) use (
            &$problem,
            &$previous,
        ): mixed {
            // Signal handlers run in here too, and their errors are the program's.
            if (!str_starts_with($message, 'stream_select()')) {
                return \is_callable($previous) ? $previous($level, $message, $file, $line) : false;
            }
            $problem ??= $message;
            return true;
        });
        try {
            $except = null;
            stream_select($read, $write, $except, $seconds, $microseconds);
        } catch (\ValueError $error) {
            if ($problem === null) {
                throw $error;
            }
        } finally {
            restore_error_handler();
        }
        return $problem;
    }

    private function __clone(): void {}
}
