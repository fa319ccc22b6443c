<?php

declare(strict_types=1);

namespace phasync\Http\Internal\Pages;

use Closure;
use phasync\Http\Request;
use phasync\Http\Response;
use phasync\Isolate;

/**
 * Lends each request an isolate in which an application has been booted, and boots another when all are lent.
 *
 * @internal
 */
final class Booted
{
    /** @var list<array{Isolate, \ArrayObject<int, Closure>, int}> each with its page, and how many requests it has left */
    private array $idle = [];

    /** @param array<string, string> $server */
    public function __construct(
        private readonly Closure $boot,
        private readonly array $server,
        private readonly int $maxRequests,
        private readonly int $maxIdle,
    ) {
        if ($maxRequests < 1 || $maxIdle < 0) {
            throw new \ValueError('$maxRequests must be 1 or more, and $maxIdle 0 or more');
        }
    }

    public function handle(Request $request): ?Response
    {
        $body = Body::of($request);
        [$isolate, $holder, $left] = array_pop($this->idle) ?? [new Isolate(), new \ArrayObject(), $this->maxRequests];
        $page = new Page($request, new ServerClient($request));
        $isFit = false;
        try {
            $response = $isolate->run(fn(): ?Response => $page->run(
                $holder[0] ??= $this->bootHere(),
                $this->server,
                $body,
            ));
            // One that was stopped half way may have anything left in it.
            $isFit = !$page->hasStopped && $left > 1 && \count($this->idle) < $this->maxIdle;
            return $response;
        } finally {
            if ($isFit) {
                $this->idle[] = [$isolate, $holder, $left - 1];
            } else {
                $holder->exchangeArray([]);
                $isolate->close();
            }
        }
    }

    private function bootHere(): Closure
    {
        $page = ($this->boot)();
        return (
            is_callable($page)
                ? KeptSession::around($page(...))
                : throw new \TypeError(
                    'The closure of Handler::booted() must return the page to run, not ' . get_debug_type($page),
                )
        );
    }
}
