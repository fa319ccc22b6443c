<?php

declare(strict_types=1);

namespace phasync\Internal\Core;

use Closure;
use Fiber;
use WeakMap;

/**
 * Keeps the output of coroutines apart without the extension, by closing their buffers at a switch and opening them again.
 *
 * One with a callback cannot be opened again. If no other coroutine exists, it becomes everybody's: all that will run
 * are started under it. Otherwise the switch is refused.
 *
 * @internal
 */
final class Buffers
{
    /** @var int how many of PHP's buffers are everybody's, or -1 if any coroutine has one. A switch need only compare it */
    public $quiet = 0;

    private int $public = 0;

    /** @var list<Buffer> those of the running coroutine that have been put back. Some may have been closed since */
    private array $own = [];

    /** The innermost buffer that captures the running coroutine's output, and whether PHP's stack has one that feeds it. */
    private ?Buffer $enclosing = null;
    private bool $isCollecting = false;

    /** @var WeakMap<Coroutine, array{?Buffer, list<Buffer>}> for those that are not running, and have either */
    private WeakMap $kept;

    /** @param Closure(): bool $isAlone whether the running coroutine is the only one */
    public function __construct(
        private readonly Closure $isAlone,
    ) {
        $this->kept = new WeakMap();
    }

    /** Throws if the open buffers forbid a wait, or the start of a coroutine. */
    public function requireMovable(): void
    {
        if ($this->areMovable()) {
            return;
        }
        if (!($this->isAlone)()) {
            throw new \LogicException(
                'Cannot wait under an output buffer that has a callback or options: the output of other coroutines '
                . 'would land in it. Load the extension with extension=phasync.so in php.ini, or close the buffer first',
            );
        }
        $this->publish();
    }

    /** Leaves the buffers that are open now to everybody. */
    public function publish(): void
    {
        [$this->public, $this->own, $this->enclosing, $this->isCollecting] = [ob_get_level(), [], null, false];
        $this->quiet = \count($this->kept) > 0 ? -1 : $this->public;
    }

    /** Ends those of the running coroutine, as the end of a script does. */
    public function flush(): void
    {
        for ($count = ob_get_level() - $this->base(); $count > 0; --$count) {
            ob_end_flush();
        }
    }

    /** @param ?Coroutine $starter null if the loop resumes $next */
    public function enterFrom(?Coroutine $starter, Coroutine $next): void
    {
        if ($starter === null) {
            $this->publish();
            $this->enter($next);
        } else {
            $this->requireMovable();
            $this->enter($next, $this->leave($starter));
        }
    }

    /** Swaps the buffers once $fiber, on which $left ran, has given control back to $starter or the loop. */
    public function giveBack(Coroutine $left, Fiber $fiber, ?Coroutine $starter): void
    {
        try {
            if ($fiber->isTerminated()) {
                $this->flush();
            }
        } finally {
            $this->leave($left);
            if ($starter !== null) {
                $this->enter($starter);
            }
        }
    }

    /** Takes the running coroutine's off the stack. Returns the one that would capture a coroutine that started now. */
    private function leave(Coroutine $running): ?Buffer
    {
        $own = [];
        $below = $this->enclosing;
        if ($this->areMovable()) {
            for ($level = $this->base(); $level < ob_get_level(); ++$level) {
                $known = $this->own[\count($own)] ?? null;
                $own[] = $below = $known !== null && $known->nearestOpen() === $known ? $known : new Buffer($below);
            }
            foreach (array_reverse($own) as $buffer) {
                $buffer->takeOff();
            }
            if ($this->isCollecting && ob_get_level() > $this->public) {
                ob_end_clean();
            }
        }
        if ($below !== null) {
            $this->kept[$running] = [$this->enclosing, $own];
        }
        $this->publish();
        return $below;
    }

    /** @param ?Buffer $enclosing for one that is starting */
    private function enter(Coroutine $next, ?Buffer $enclosing = null): void
    {
        [$enclosing, $this->own] = $this->kept[$next] ?? [$enclosing, []];
        unset($this->kept[$next]);
        $this->enclosing = $enclosing?->nearestOpen();
        $this->enclosing?->collect();
        $this->isCollecting = $this->enclosing !== null;
        foreach ($this->own as $buffer) {
            $buffer->putBack();
        }
        if ($this->isCollecting || $this->own !== []) {
            $this->quiet = -1;
        }
    }

    private function base(): int
    {
        return $this->public + (int) $this->isCollecting;
    }

    /** @mago-expect analysis:docblock-type-mismatch */
    private function areMovable(): bool
    {
        /** @var list<array{name: string, chunk_size: int, flags: int}> $stack */
        $stack = ob_get_status(true);
        foreach (\array_slice($stack, $this->base()) as $index => $status) {
            $known = $this->own[$index] ?? null;
            $isPlain =
                $status['name'] === 'default output handler' || $known !== null && $known->nearestOpen() === $known;
            $flags = $status['flags'] & PHP_OUTPUT_HANDLER_STDFLAGS;
            if (!$isPlain || $status['chunk_size'] !== 0 || $flags !== PHP_OUTPUT_HANDLER_STDFLAGS) {
                return false;
            }
        }
        return true;
    }
}
