<?php

declare(strict_types=1);

namespace phasync;

use Closure;
use phasync\ext\LoopCode;
use phasync\Internal\Core\Argument;
use phasync\Internal\Core\Forks;
use phasync\Internal\Loop;
use phasync\Internal\Pools\IdleList;
use phasync\Internal\Pools\PdoManager;
use phasync\Internal\Pools\Permits;
use phasync\Internal\Pools\RedisManager;
use Throwable;
use WeakMap;

/**
 * Lends out up to $size items, such as connections, each to one coroutine at a time. To drop an item is to forget it.
 *
 * @template Item
 */
#[LoopCode]
#[Shared]
final class Pool
{
    /** @var ?WeakMap<object, true> */
    private static ?WeakMap $all = null;

    private static int $count = 0;

    /** @var list<mixed> what a parent process made. Kept, since a destructor would end the parent's session */
    private static array $inherited = [];

    public readonly string $name;
    private Permits $permits;
    private readonly IdleList $idle;
    private bool $closed = false;
    private int $made = 0;
    private int $loans = 0;
    private int $discarded = 0;

    /**
     * @param Closure(): Item $make
     * @param ?Closure(Item): bool $validate whether an item that has been used is fit for another loan
     * @param ?Closure(Item): mixed $reset undoes what a borrower left
     * @param ?Closure(Throwable): bool $discardIf whether to drop the item of a borrower that threw. By default, yes
     * @param ?float $maxIdle seconds without a loan after which an item is dropped
     * @param ?float $maxAge seconds from its making after which an item is dropped, once it is idle
     * @param ?string $name for phasync::stats()
     * @mago-expect lint:excessive-parameter-list
     */
    public function __construct(
        private readonly Closure $make,
        private readonly int $size,
        private readonly ?Closure $validate = null,
        private readonly ?Closure $reset = null,
        private readonly ?Closure $discardIf = null,
        ?float $maxIdle = null,
        ?float $maxAge = null,
        ?string $name = null,
    ) {
        if ($size < 1) {
            throw new \ValueError('Argument $size must be at least 1');
        }
        $this->idle = new IdleList(
            $maxIdle === null ? null : Argument::seconds($maxIdle, 'maxIdle'),
            $maxAge === null ? null : Argument::seconds($maxAge, 'maxAge'),
        );
        $this->permits = new Permits($size);
        $this->name = $name ?? 'pool ' . ++self::$count;
        self::$all ??= new WeakMap();
        self::$all[$this] = true;
    }

    /**
     * A pool that lends no dead connection and no open transaction, and keeps a connection whose borrower threw.
     *
     * @param Closure(): \PDO $connect
     * @return self<\PDO>
     */
    public static function pdo(
        Closure $connect,
        int $size = 10,
        ?float $maxIdle = 60.0,
        ?float $maxAge = 3600.0,
        string $name = 'pdo',
    ): self {
        $manager = new PdoManager($connect);
        $never = static fn(Throwable $_error): bool => false;
        return new self(
            $manager->make(...),
            $size,
            $manager->validate(...),
            $manager->reset(...),
            $never,
            $maxIdle,
            $maxAge,
            $name,
        );
    }

    /**
     * The same for phpredis.
     *
     * @param Closure(): \Redis $connect
     * @return self<\Redis>
     */
    public static function redis(
        Closure $connect,
        int $size = 10,
        ?float $maxIdle = 60.0,
        ?float $maxAge = 3600.0,
        string $name = 'redis',
    ): self {
        $manager = new RedisManager($connect);
        $isBroken = static fn(Throwable $error): bool => $error instanceof \RedisException;
        return new self(
            $manager->make(...),
            $size,
            $manager->validate(...),
            $manager->reset(...),
            $isBroken,
            $maxIdle,
            $maxAge,
            $name,
        );
    }

    /**
     * Lends $fn an item. $timeout limits the wait for a free place. The item of a cancelled borrower is dropped.
     *
     * @template T
     * @param Closure(Item): T $fn
     * @return T
     */
    public function with(Closure $fn, ?float $timeout = PHP_FLOAT_MAX): mixed
    {
        // A call costs as much as the rest of a loan, so the usual case is tested here.
        $timeout = $timeout === \PHP_FLOAT_MAX ? null : Argument::timeout($timeout);
        $idle = $this->idle;
        if ($this->closed || $idle->process !== Forks::mark()) {
            $this->requireOpen();
        }
        $permits = $this->permits;
        $ticket = $permits->take($timeout);
        try {
            [$item, $madeAt] = ($this->validate === null ? $idle->take() : null) ?? $this->obtain();
            ++$this->loans;
            try {
                $result = $fn($item);
            } catch (Throwable $error) {
                $this->takeBack($item, $madeAt, $permits, $error);
                throw $error;
            }
            if (
                $this->reset === null
                && !$this->closed
                && $permits === $this->permits
                && $idle->process === Forks::mark()
                && !Loop::$core->current?->mustStop()
            ) {
                $idle->put($item, $madeAt);
            } else {
                $this->takeBack($item, $madeAt, $permits, null);
            }
            return $result;
        } finally {
            $item = null; // Before another can be made in its place.
            $permits->release($ticket);
        }
    }

    /** Drops the idle items now, and each that is lent as it comes back. Borrowers get PoolClosedException. */
    public function close(): void
    {
        $this->noticeFork();
        $this->closed = true;
        $this->permits->close();
        $this->discarded += $this->idle->count();
        $this->idle->takeAll();
    }

    /**
     * The gauges size, idle, lent and waiting, and the counters loans, made, discarded, expired, timeouts and wait_seconds.
     *
     * @return array<string, int|float>
     */
    public function stats(): array
    {
        $this->noticeFork();
        return [
            'size' => $this->size,
            'idle' => $this->idle->count(),
            'lent' => $this->permits->taken,
            'waiting' => $this->permits->waiting,
            'loans' => $this->loans,
            'made' => $this->made,
            'discarded' => $this->discarded,
            'expired' => $this->idle->expired,
            'timeouts' => $this->permits->timeouts,
            'wait_seconds' => $this->permits->nanosecondsWaited / 1e9,
        ];
    }

    /**
     * The statistics of every pool by its name, added up for those of one name.
     *
     * @internal
     * @return array<string, array<string, int|float>>
     */
    public static function statsOfAll(): array
    {
        $all = [];
        /** @var self<mixed> $pool */
        foreach (self::$all ?? [] as $pool => $_) {
            foreach ($pool->stats() as $key => $value) {
                $all[$pool->name][$key] = ($all[$pool->name][$key] ?? 0) + $value;
            }
        }
        return $all;
    }

    /** @return array{Item, int, 2?: int} */
    private function obtain(): array
    {
        while (($entry = $this->idle->take()) !== null) {
            if ($this->validate === null || $this->passes($this->validate, $entry[0])) {
                return $entry;
            }
            $entry = null;
            if (self::isCancelled()) {
                Loop::$core->caller(); // It throws. Each further check would fail too, and cost an item.
            }
        }
        $this->requireOpen();
        $item = ($this->make)();
        ++$this->made;
        return [$item, (int) hrtime(true)];
    }

    /** @param Item $item */
    private function takeBack(mixed $item, int $madeAt, Permits $permits, ?Throwable $error): void
    {
        $this->noticeFork();
        if ($permits !== $this->permits) {
            self::$inherited[] = $item;
            return;
        }
        $isUsable = function (mixed $item) use ($error): bool {
            if ($error instanceof CancelledException || self::isCancelled()) {
                return false;
            }
            if ($error !== null && ($this->discardIf === null || ($this->discardIf)($error))) {
                return false;
            }
            /** @var Item $item */
            if ($this->reset !== null) {
                ($this->reset)($item);
            }
            return !$this->closed && !self::isCancelled();
        };
        if ($this->passes($isUsable, $item)) {
            $this->idle->put($item, $madeAt);
        }
    }

    /**
     * An Exception is the item's fault. An Error is the program's, and goes to the borrower.
     *
     * @mago-expect analysis:mixed-operand A check may return anything that is true or false.
     */
    private function passes(Closure $check, mixed $item): bool
    {
        $passed = false;
        try {
            return $passed = (bool) $check($item);
        } catch (\Exception) {
            return false;
        } finally {
            $this->discarded += (int) !$passed;
        }
    }

    private static function isCancelled(): bool
    {
        return Loop::$core->current?->mustStop() === true;
    }

    private function requireOpen(): void
    {
        $this->noticeFork();
        if ($this->closed) {
            throw new PoolClosedException('Cannot borrow from a closed pool');
        }
    }

    /** Two processes on one connection would get each other's replies, so a child starts with an empty pool. */
    private function noticeFork(): void
    {
        if ($this->idle->process !== Forks::mark()) {
            $this->idle->process = Forks::mark();
            $this->permits = new Permits($this->size);
            self::$inherited[] = $this->idle->takeAll();
        }
    }

    private function __clone(): void {}
}
