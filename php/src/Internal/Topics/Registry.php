<?php

declare(strict_types=1);

namespace phasync\Internal\Topics;

use Generator;
use phasync\CancelledException;
use phasync\ext\LoopCode;
use phasync\Internal\Loop;
use phasync\Uninterruptible;

/**
 * The topics of this process. A message reaches its subscribers here at once, and goes on over every other link.
 *
 * The processes form a tree: each worker has a link to its supervisor, and Redis is one more leaf.
 *
 * @internal
 */
#[LoopCode]
final class Registry
{
    public const DEFAULT_LIMIT = 16 << 20;

    /** A publisher gives way after this much, where a message counts for a sixteenth of it at least. */
    private const BURST = 65_536;

    /** How many waits a publisher that is cancelled may skip. */
    private const MAX_SKIPPED_WAITS = 16;

    private static ?self $instance = null;

    /** How many bytes a subscriber, or a process that has stalled, may fall behind. */
    public int $limit = self::DEFAULT_LIMIT;
    public bool $isInServer = false;
    /** This process runs copies of a script, which are outside any server although it has a loop and a link. */
    public bool $runsCopies = false;
    private bool $hasSubscribed = false;
    /** @var array<int, Sink> */
    public array $sinks = [];
    /** @var array<array-key, Backlog> */
    private array $topics = [];
    /** @var array<int, Link> */
    private array $links = [];
    private int $burst = 0;
    private readonly PacedQueue $queue;
    /** @var \WeakMap<object, int> how many waits each cancelled publisher has skipped */
    private \WeakMap $skippedWaits;

    /** @var \Closure(string): void one for all the subscriptions */
    private readonly \Closure $remove;

    private function __construct(
        private readonly Loop $loop,
    ) {
        $this->queue = new PacedQueue(Loop::$core);
        $this->skippedWaits = new \WeakMap();
        $this->remove = function (string $name): void {
            unset($this->topics[$name]);
        };
    }

    /** A forked child has a new loop, on which its parent's subscribers and links never run. */
    public static function of(Loop $loop): self
    {
        if (self::$instance?->loop !== $loop) {
            $limit = self::$instance->limit ?? self::DEFAULT_LIMIT;
            self::$instance = new self($loop);
            self::$instance->limit = $limit;
        }
        /** @var self */
        return self::$instance;
    }

    /** @return Generator<int, string> */
    public function subscribe(string $name): Generator
    {
        $this->hasSubscribed = true;
        $backlog = $this->topics[$name] ??= new Backlog();
        return (new Subscription($name, $backlog, $this->remove))->messages($this->queue);
    }

    public function publish(string $name, string $text): void
    {
        $links = $this->links;
        if ($this->runsCopies || !$this->hasSubscribed && $links === [] && !$this->isInServer) {
            $this->publishToServers($name, $text);
        }
        $this->send($links, $links === [] ? '' : Link::frame($name, $text), [$name, $text]);
        try {
            $this->pace($name, $text);
            foreach ($links as $link) {
                $link->awaitRoom();
            }
        } catch (CancelledException $cancelled) {
            // A `finally` may say goodbye, but a loop has to end.
            $caller = Loop::$core->current ?? $this;
            if (($this->skippedWaits[$caller] = ($this->skippedWaits[$caller] ?? 0) + 1) > self::MAX_SKIPPED_WAITS) {
                throw $cancelled;
            }
        } catch (\LogicException|\FiberError) {
            return; // The message is out, and a caller that may not wait need not.
        }
    }

    /**
     * Exchanges messages over one end of a socket pair, until the other closes.
     *
     * @param resource $socket
     */
    public function join(mixed $socket): void
    {
        $link = new Link($this->loop, $socket, $this->limit);
        $this->links[$key = spl_object_id($link)] = $link;
        try {
            $link->run(function (array $messages, string $frames) use ($key): void {
                $others = array_diff_key($this->links, [$key => true]);
                $this->send($others, $frames, null);
                foreach ($messages as $message) {
                    if ($message === null) {
                        $this->lose();
                    } else {
                        $this->send([], '', $message);
                        $this->pace(...$message);
                    }
                }
                foreach ($others as $other) {
                    $other->awaitRoom();
                }
            });
        } finally {
            unset($this->links[$key]);
        }
    }

    /** Waits until the other processes have been sent all, unless they have stalled. */
    public function flush(): void
    {
        foreach ($this->links as $link) {
            $link->awaitRoom(0);
        }
    }

    /**
     * @param array<int, Link> $links
     * @param ?array{string, string} $message for this process
     */
    #[Uninterruptible]
    private function send(array $links, string $frames, ?array $message): void
    {
        foreach ($links as $link) {
            $link->send($frames);
        }
        if ($message === null) {
            return;
        }
        [$name, $text] = $message;
        foreach ($this->sinks as $sink) {
            $sink->deliver($name, $text);
        }
        $backlog = $this->topics[$name] ?? null;
        if ($backlog !== null) {
            $backlog->add($text, $this->limit);
            $this->wake($backlog);
        }
    }

    /** To find no server is no error if the program has subscribers, or a loop of its own and so may yet get some. */
    private function publishToServers(string $name, string $text): void
    {
        $obstacle = Servers::publish($name, $text);
        if ($obstacle !== null && !$this->hasSubscribed && ($this->runsCopies || !Loop::$core->inCoroutine())) {
            throw new \RuntimeException("Nobody can get a message for the topic {$name}: {$obstacle}");
        }
    }

    private function lose(): void
    {
        foreach ($this->sinks as $sink) {
            $sink->lose();
        }
        foreach ($this->topics as $backlog) {
            $backlog->lose();
            $this->wake($backlog);
        }
    }

    private function wake(Backlog $backlog): void
    {
        [$tickets, $backlog->waiting] = [$backlog->waiting, []];
        $this->queue->admit($tickets);
    }

    /** Keeps a publisher from outrunning those who only lack a turn to read. */
    private function pace(string $name, string $text): void
    {
        $this->burst += max(\strlen($text), self::BURST >> 4);
        if ($this->burst < self::BURST) {
            return;
        }
        $this->burst = 0;
        do {
            $this->queue->giveWay();
            $backlog = $this->topics[$name] ?? null;
            $isBehind = $backlog !== null && $backlog->yielding > 0 && $backlog->bytes > ($this->limit >> 2);
            foreach ($this->sinks as $sink) {
                $isBehind = $isBehind || $sink->isBehind();
            }
        } while ($isBehind);
    }
}
