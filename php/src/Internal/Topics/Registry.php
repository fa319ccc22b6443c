<?php

declare(strict_types=1);

namespace phasync\Internal\Topics;

use Generator;
use phasync\CancelledException;

/**
 * The topics of this process. A message reaches its subscribers here at once, and the other processes through a Link.
 *
 * @internal
 */
#[\phasync\ext\LoopCode]
final class Registry
{
    /** A publisher gives way after this much, where a message counts for a sixteenth of it at least. */
    private const BURST = 65_536;

    private static ?self $instance = null;

    /** How many bytes a subscriber may fall behind. */
    public int $limit = 16 << 20;
    /** @var array<int, Outlet> */
    public array $outlets = [];
    /** @var array<array-key, Backlog> */
    private array $topics = [];
    private ?Link $link = null;
    private int $burst = 0;
    private readonly Line $line;

    private function __construct()
    {
        $this->line = new Line();
    }

    public static function get(): self
    {
        return self::$instance ??= new self();
    }

    /** In a forked child, where the parent's subscribers never run and its link is not to be written. */
    public static function forget(): void
    {
        self::$instance = null;
    }

    /** @return Generator<int, string> */
    public function subscribe(string $name): Generator
    {
        $backlog = $this->topics[$name] ??= new Backlog();
        return (new Subscription($name, $backlog, $this->remove(...)))->messages($this->line);
    }

    public function publish(string $name, string $text): void
    {
        $this->link?->send(Link::frame($name, $text));
        $this->deliver($name, $text);
        try {
            $this->pace($name, $text);
            $this->link?->awaitRoom();
        } catch (CancelledException|\LogicException|\FiberError) {
            // The message is out. A caller that may not wait need not, and one that is cancelled stays so.
        }
    }

    /** Exchanges messages with the other processes, until the link closes. */
    public function join(Link $link): void
    {
        $this->link = $link;
        try {
            $link->run(function (array $messages): void {
                foreach ($messages as $message) {
                    if ($message === null) {
                        $this->lose();
                    } else {
                        $this->deliver(...$message);
                        $this->pace(...$message);
                    }
                }
            });
        } finally {
            $this->link = null;
        }
    }

    #[\phasync\Uninterruptible]
    private function deliver(string $name, string $text): void
    {
        foreach ($this->outlets as $outlet) {
            $outlet->deliver($name, $text);
        }
        $backlog = $this->topics[$name] ?? null;
        if ($backlog !== null) {
            $backlog->add($text, $this->limit);
            $this->wake($backlog);
        }
    }

    #[\phasync\Uninterruptible]
    private function lose(): void
    {
        foreach ($this->outlets as $outlet) {
            $outlet->lose();
        }
        foreach ($this->topics as $backlog) {
            $backlog->lose();
            $this->wake($backlog);
        }
    }

    private function wake(Backlog $backlog): void
    {
        [$slots, $backlog->waiting] = [$backlog->waiting, []];
        $this->line->admit($slots);
    }

    /** Keeps a publisher from outrunning those who only lack a turn to read. */
    private function pace(string $name, string $text): void
    {
        $this->burst += max(strlen($text), self::BURST >> 4);
        if ($this->burst < self::BURST) {
            return;
        }
        $this->burst = 0;
        do {
            $this->line->giveWay();
            $backlog = $this->topics[$name] ?? null;
            $isBehind = $backlog !== null && $backlog->yielding > 0 && $backlog->bytes > ($this->limit >> 2);
            foreach ($this->outlets as $outlet) {
                $isBehind = $isBehind || $outlet->isBehind();
            }
        } while ($isBehind);
    }

    private function remove(string $name): void
    {
        unset($this->topics[$name]);
    }
}
