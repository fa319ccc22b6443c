<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

use Closure;
use phasync;
use phasync\ext\HttpServer;
use phasync\ext\LoopCode;
use phasync\Http\Request;
use phasync\Http\RequestException;
use phasync\Http\Response;
use phasync\Internal\Core\Core;
use phasync\Internal\Core\Coroutine;
use phasync\Internal\Loop;
use phasync\Internal\Structure\Group;
use phasync\Internal\Structure\Member;
use Throwable;

use function phasync\ext\fiber_marks;

/**
 * Runs the handler for each request, in a scope of its own.
 *
 * One Fiber takes request after request. When a handler waits or is preempted, go() returns to turn(), which starts
 * another for the rest; the first ends with its request. So does a Fiber on which a request has left anything behind.
 *
 * @internal
 */
#[LoopCode]
final class Dispatcher
{
    /** How many more requests until $onLimit is called; below 1 for never. */
    public int $requestsLeft = 0;

    private readonly HttpServer $server;
    private readonly Loop $loop;
    private readonly Core $core;
    private readonly Closure $answer;

    /** @var ?Request on its way into its scope */
    private $request = null;

    /** @var int changes each time that turn() gets control back */
    private $resumptions = 0;

    /** @param Closure(): void $onLimit */
    public function __construct(
        private readonly Exchanges $exchanges,
        private readonly Closure $handler,
        private readonly ErrorLog $log,
        private readonly Closure $onLimit,
    ) {
        $this->server = $exchanges->server;
        $this->loop = $exchanges->loop;
        $this->core = Loop::$core;
        $this->answer = $this->answer(...);
    }

    /** Deals with what the clients have sent, for a millisecond at most. It does not wait. */
    public function turn(): void
    {
        $this->server->beginTurn();
        while (($next = $this->server->next($this->exchanges)) !== null) {
            if (\is_int($next)) {
                $this->exchanges->get($next >> 2)?->notify($next & 3);
                continue;
            }
            $this->request = $next;
            $next = null;
            phasync::go($this->work(...));
            ++$this->resumptions;
        }
    }

    private function work(): void
    {
        $exchanges = $this->exchanges;
        $server = $this->server;
        /** @var Member $self */
        $self = $this->core->current;
        $resumptions = $this->resumptions;
        $marks = fiber_marks();
        do {
            /** @var Request $request */
            $request = $this->request;
            $id = $request->id;
            // The server times the request. This stops a loop where no switch is allowed, and so no turn comes.
            $self->deadline = $exchanges->timeout === 0 ? 0 : (int) \hrtime(true) + $exchanges->timeout;
            try {
                $this->loop->scope($this->answer);
            } catch (Throwable $error) {
                $this->fail($request, $exchanges->groups[$id], $error);
                unset($error);
            }
            if (isset($exchanges->made[$id])) {
                $exchanges->made[$id]->end();
                unset($exchanges->made[$id]);
            }
            unset($exchanges->groups[$id], $request);
            $server->release($id);
            if (--$this->requestsLeft === 0) {
                ($this->onLimit)();
            }
            if ($resumptions !== $this->resumptions || $self->cancellation === Coroutine::CANCELLED) {
                return;
            }
            if ($marks !== fiber_marks()) {
                self::tidyUp($marks);
                return;
            }
            while (\is_int($next = $server->next($exchanges))) {
                $exchanges->get($next >> 2)?->notify($next & 3);
            }
            $this->request = $next;
            $next = null;
        } while ($this->request !== null);
    }

    private function answer(): void
    {
        /** @var Request $request */
        $request = $this->request;
        $this->request = null;
        /** @var Member $body */
        $body = $this->core->current;
        $this->exchanges->groups[$id = $request->id] = $body->group;

        $response = ($this->handler)($request);

        if (!$response instanceof Response) {
            if ($response !== null || !$request->exchange()->isAnswered) {
                throw new \TypeError(
                    'The handler must return a phasync\Http\Response, not ' . get_debug_type($response),
                );
            }
        } elseif ($response->sender !== null) {
            ($response->sender)($request->exchange(), $response);
        } elseif (!\is_string($response->body)) {
            if ($request->exchange()->begin($response->status, $response->headers, $response->reason)) {
                $request->exchange()->writeAll($response->body);
            }
        } elseif ($this->server->respond(
            $id,
            $response->status,
            $response->headers,
            $response->reason,
            $response->body,
        )) {
            $request->exchange()->stopClock();
            $request->exchange()->writeAll([$response->body]);
        }
    }

    private function fail(Request $request, Group $group, Throwable $error): void
    {
        $isFault = $group->errors !== null && !$error instanceof RequestException;
        $this->server->fail($request->id, match (true) {
            $group->timedOut => 504,
            $error instanceof RequestException => $error->getCode(),
            $isFault => 500,
            default => 503, // It was cancelled. If its client is still there, the server is stopping.
        });
        if ($isFault) {
            $this->log->write(ErrorLog::describe($error), $request, ErrorLog::trace($error));
        } elseif ($group->timedOut && !$request->exchange()->isWebSocket) {
            $where = $group->bodyCancelledBy === null ? [] : ErrorLog::trace($group->bodyCancelledBy);
            $this->log->write(
                'Stopped at the timeout of ' . ($this->exchanges->timeout / 1e9) . ' s',
                $request,
                $where,
            );
        }
    }

    /**
     * Undoes what a request that never waited has left, which can be nobody else's.
     *
     * @mago-expect lint:no-error-control-operator A buffer may refuse to be closed.
     */
    private static function tidyUp(int $before): void
    {
        try {
            for ($open = ob_get_level(); $open > ($before & 0xffff); --$open) {
                @ob_end_clean();
            }
        } catch (Throwable) {
            self::tidyUp($before); // Its callback has thrown, and it is closed.
        }
        for ($set = (fiber_marks() >> 16) & 0xffff; $set > (($before >> 16) & 0xffff); --$set) {
            restore_error_handler();
        }
        error_reporting(($before >> 32) & 0xffff);
    }
}
