<?php

declare(strict_types=1);

namespace phasync\Bridge\Laravel;

use Fiber;
use Illuminate\Database\Connection;
use phasync;
use phasync\Internal\Core\Wait;
use phasync\Internal\Loop;
use phasync\Internal\Structure\Member;
use WeakMap;

/**
 * One coroutine's turns with the connections that it shares.
 *
 * A turn lasts until its coroutine ends, starts another or waits for another. So nothing comes between an insert and the
 * reading of its id, and Laravel's count of nested transactions is that of one coroutine at a time.
 *
 * @internal
 */
final class Turns
{
    /** Seconds between looks at what the holder waits for. */
    private const INTERVAL = 0.02;

    /** After so many seconds, a holder that is idle in a transaction of its own is taken to wait for the waiter. */
    private const MAX_IDLE = 5;

    private const BUSY = [Wait::NONE, Wait::SLEEP, Wait::STREAM, Wait::POLLER, Wait::LOAD];

    /** @var ?WeakMap<Connection, array<int, self>> those that have used each and have not ended. The last has the turn */
    private static ?WeakMap $users = null;

    /** @var WeakMap<Connection, int> how deep in transactions each was when this one last had it */
    private WeakMap $levels;

    /** Null from when it has started a coroutine until it next takes a turn. */
    private ?Fiber $fiber = null;

    public function __construct()
    {
        self::$users ??= new WeakMap();
        $this->levels = new WeakMap();
    }

    /** @param array<Connection> $connections */
    public function lend(array $connections, self $borrower): void
    {
        $this->fiber = null;
        foreach ($connections as $connection) {
            if (($this->holderOf($connection) ?? $this) === $this) {
                $this->hold($connection);
                $this->levels[$connection] = $connection->transactionLevel();
            }
            $borrower->levels[$connection] = $this->levels[$connection] ?? 0;
        }
    }

    public function take(Connection $connection): void
    {
        $since = hrtime(true);
        while (($holder = $this->holderOf($connection) ?? $this) !== $this) {
            if (!$holder->isIdle()) {
                $since = hrtime(true);
            } elseif ($connection->transactionLevel() <= ($this->levels[$connection] ?? 0)) {
                $holder->levels[$connection] = $connection->transactionLevel();
                break;
            } elseif ((hrtime(true) - $since) > (self::MAX_IDLE * 1e9)) {
                throw new \LogicException(
                    "The connection {$connection->getName()} is shared, and is in a transaction of a coroutine that waits for another",
                );
            }
            try {
                phasync::awaitFlag($connection, self::INTERVAL);
            } catch (phasync\TimeoutException) {
                continue;
            }
        }
        $this->hold($connection);
        $this->fiber = Loop::$current->running()?->fiber;
    }

    public function end(): void
    {
        foreach (self::$users as $connection => $users) {
            if (isset($users[spl_object_id($this)])) {
                self::$users[$connection] = array_diff_key($users, [spl_object_id($this) => true]);
                phasync::raiseFlag($connection);
            }
        }
    }

    private function holderOf(Connection $connection): ?self
    {
        $users = self::$users[$connection] ?? [];
        return $users === [] ? null : $users[array_key_last($users)];
    }

    private function hold(Connection $connection): void
    {
        $id = spl_object_id($this);
        self::$users[$connection] = array_diff_key(self::$users[$connection] ?? [], [$id => true]) + [$id => $this];
    }

    private function isIdle(): bool
    {
        $member = $this->fiber === null ? null : Loop::$current->coroutines->find($this->fiber);
        foreach (Member::under($member?->nested) as $nested) {
            $member = $nested->fiber === $this->fiber ? $nested : $member;
        }
        return !\in_array($member?->wait, self::BUSY, true);
    }
}
