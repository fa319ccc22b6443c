<?php

declare(strict_types=1);

namespace phasync\Http\Internal\Pages;

use Closure;
use Generator;
use phasync;
use phasync\Http\Internal\Exchange;
use phasync\Http\Request;
use phasync\Http\Response;
use phasync\Uninterruptible;

/**
 * Gives a handler that wraps a page a Response as soon as the page flushes, with the rest of the output as its body.
 *
 * The page runs in a coroutine of its own meanwhile. It writes here as it would to its Exchange. The two are of different
 * scopes, so a loop that waits for the flag must not be preempted between its test and its wait.
 *
 * @internal
 */
final class Handover
{
    /** @var ?\WeakMap<Request, self> */
    private static ?\WeakMap $present = null;

    /** @var ?array{int, list<string>, string} */
    private ?array $head = null;
    private string $unsent = '';
    private bool $isWhole = false;
    private bool $isCut = false;
    private bool $hasEnded = false;
    /** Nobody will read the body: the request was HEAD, say, or the wrapper has answered with something else. */
    private bool $isDropped = false;

    /**
     * @param Closure(Request): ?Response $page answers through a ServerClient
     * @return Closure(Request): ?Response
     */
    public static function around(Closure $page): Closure
    {
        $handler = null;
        // A handler that nothing wraps can write to the server by itself, and needs no second coroutine.
        return $handler = static function (Request $request) use ($page, &$handler): ?Response {
            $outermost = $request->exchanges()?->handler;
            return $outermost === null || $outermost === $handler ? $page($request) : self::run($request, $page);
        };
    }

    /** Where the page of a request is to write. */
    public static function outputOf(Request $request): self|Exchange
    {
        return self::$present[$request] ?? $request->exchange();
    }

    /** @param list<string> $headers */
    public function begin(int $status, array $headers, string $reason): bool
    {
        $this->head = [$status, $headers, $reason];
        phasync::raiseFlag($this);
        return true;
    }

    public function push(string $data): bool
    {
        $this->unsent .= $this->isDropped ? '' : $data;
        phasync::raiseFlag($this);
        return true;
    }

    public function isBehind(): bool
    {
        return !$this->isDropped && ($this->head !== null || $this->unsent !== '' || $this->isWhole);
    }

    #[Uninterruptible]
    public function awaitRoom(): bool
    {
        while ($this->isBehind()) {
            phasync::awaitFlag($this);
        }
        return true;
    }

    public function finish(): bool
    {
        $this->isWhole = true;
        phasync::raiseFlag($this);
        return true;
    }

    public function cut(): void
    {
        $this->isCut = true;
        phasync::raiseFlag($this);
    }

    /** @param Closure(Request): ?Response $page */
    private static function run(Request $request, Closure $page): ?Response
    {
        self::$present ??= new \WeakMap();
        self::$present[$request] = $it = new self();
        $running = phasync::go(static function () use ($request, $page, $it): ?Response {
            try {
                return $page($request);
            } finally {
                $it->hasEnded = true;
                phasync::raiseFlag($it);
            }
        });
        $it->awaitHead();
        if ($it->head === null) {
            return phasync::await($running);
        }
        [[$status, $headers, $reason], $it->head] = [$it->head, null];
        // The `finally` of a generator does not run if it is never started, but its arguments are freed.
        $reader = new class($it->drop(...)) {
            public function __construct(
                private readonly Closure $onFree,
            ) {}

            public function __destruct()
            {
                ($this->onFree)();
            }
        };
        return new Response($it->pieces($request->exchange(), $reader), $status, $headers, $reason);
    }

    #[Uninterruptible]
    private function awaitHead(): void
    {
        while ($this->head === null && !$this->hasEnded) {
            phasync::awaitFlag($this);
        }
    }

    /** @return Generator<int, string> */
    #[Uninterruptible]
    private function pieces(Exchange $exchange, object $_reader): Generator
    {
        while ($this->unsent !== '' || !$this->isWhole) {
            [$piece, $this->unsent] = [$this->unsent, ''];
            phasync::raiseFlag($this);
            if ($piece !== '') {
                yield $piece;
            } elseif ($this->hasEnded && $exchange->isGone) {
                $exchange->cancel();
                throw new phasync\CancelledException('The client has left');
            } elseif ($this->isCut || $this->hasEnded) {
                throw new \RuntimeException('The page has ended in the middle of its reply');
            } else {
                phasync::awaitFlag($this);
            }
        }
        $this->drop();
    }

    private function drop(): void
    {
        [$this->isDropped, $this->unsent] = [true, ''];
        phasync::raiseFlag($this);
    }
}
