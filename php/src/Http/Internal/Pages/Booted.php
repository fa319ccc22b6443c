<?php

declare(strict_types=1);

namespace phasync\Http\Internal\Pages;

use Closure;
use phasync\Http\Internal\Pages\Kept\BuiltIns;
use phasync\Http\Request;
use phasync\Http\Response;
use phasync\Isolate;

use function phasync\ext\isolate_current;
use function phasync\ext\isolate_freeze;
use function phasync\ext\isolate_roll_back;
use function phasync\ext\isolate_thaw;

/**
 * Lends each request a booted application, and rolls that back afterwards. It boots another when all are lent.
 *
 * @internal
 */
final class Booted
{
    /** @var list<array{Isolate, int, \ArrayObject<int, Closure>, int}> each with its number, its page, and how many requests it has left */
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
        [$booted, $id, $holder, $left] = array_pop($this->idle) ?? $this->boot();
        $page = new Page($request, new ServerClient($request));
        $copy = $booted->copy();
        $isFit = false;
        try {
            $response = $copy->run(function () use ($page, $holder, $body, $id): ?Response {
                $response = $page->run($holder[0], $this->server, $body);
                isolate_roll_back($id);
                return $response;
            });
            $copy->close();
            // One that was stopped half way may have left a connection of the boot's in any state.
            $isFit = !$page->hasStopped && $left > 1 && isolate_roll_back($id) && \count($this->idle) < $this->maxIdle;
            return $response;
        } finally {
            if ($isFit) {
                $this->idle[] = [$booted, $id, $holder, $left - 1];
            } else {
                $copy->close();
                $booted->run(static fn(): array => [isolate_thaw($id), $holder->exchangeArray([])]);
                $booted->close();
            }
        }
    }

    /** @return array{Isolate, int, \ArrayObject<int, Closure>, int} */
    private function boot(): array
    {
        /** @var \ArrayObject<int, Closure> $holder */
        $holder = new \ArrayObject();
        $isolate = new Isolate();
        $id = $isolate->run(function () use ($holder): int {
            $page = ($this->boot)();
            $holder[0] = is_callable($page)
                ? self::withEnvironment($page(...))
                : throw new \TypeError(
                    'The closure of Handler::booted() must return the page to run, not ' . get_debug_type($page),
                );
            return isolate_current();
        });
        isolate_freeze($id, $holder[0], BuiltIns::save(...));
        return [$isolate, $id, $holder, $this->maxRequests];
    }

    /** Each request gets new superglobals, which would lack what a loader of `.env` has put there by the end of the boot. */
    private static function withEnvironment(Closure $page): Closure
    {
        $environment = $_ENV;
        $server = Settings::withoutHeaders(array_intersect_key($_SERVER, $environment));
        if ($environment === []) {
            return $page;
        }
        return static function () use ($page, $environment, $server): mixed {
            $_ENV = $environment + $_ENV;
            $_SERVER += $server;
            return $page();
        };
    }
}
