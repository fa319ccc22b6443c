<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

use Closure;
use phasync;
use phasync\ext\HttpServer;
use phasync\ext\LoopCode;
use phasync\Http\Event;
use phasync\Http\Request;
use phasync\Http\RequestException;
use phasync\Http\Response;
use phasync\Http\WebSocket;
use phasync\Internal\Core\Core;
use phasync\Internal\Loop;
use phasync\Internal\Structure\Member;
use Throwable;

use function phasync\ext\state_enter;
use function phasync\ext\state_renew;

/**
 * Runs the handler for each request, in a scope of its own.
 *
 * One Fiber takes request after request, in one scope for as long as that is as good as new. It ends with the first
 * request that leaves a trace in either. If that one waits or is preempted, go() returns to turn(), which starts another.
 *
 * @internal
 */
#[LoopCode]
final class Dispatcher
{
    /** Nanoseconds. The requests of one Fiber all start within this. */
    private const TURN = 2_000_000;

    /** @var int how many more requests until $onLimit is called; below 1 for never */
    public $requestsLeft = 0;

    private readonly HttpServer $server;
    private readonly Loop $loop;
    private readonly Core $core;
    private readonly Closure $work;
    private readonly Closure $answer;

    /** On its way into its scope. */
    private ?Job $starting = null;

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
        $this->work = $this->work(...);
        $this->answer = $this->answer(...);
    }

    /** Deals with what the clients have sent, for a millisecond at most. It does not wait. */
    public function turn(): void
    {
        $this->server->beginTurn();
        while (($next = $this->passOn($this->server->next($this->exchanges))) !== null) {
            $this->starting = $job = new Job();
            $job->request = $next;
            try {
                phasync::go($this->work);
            } catch (\Exception $noStack) {
                $this->server->fail($next->id, 503);
                $this->server->release($next->id);
                $this->log->write(ErrorLog::describe($noStack), [], $next);
            }
            $job->hasPaused = true;
        }
    }

    private function work(): void
    {
        /** @var Job $job */
        $job = $this->starting;
        try {
            $this->loop->scope($this->answer);
        } catch (Throwable $error) {
            $this->fail($job, $error);
        }
        if ($job->request !== null) {
            $this->end($job, $job->request->id);
        }
        unset($job->group); // Its scope holds the job.
    }

    /** Leaves a request in the job if its scope has to end first. */
    private function answer(): void
    {
        /** @var Job $job */
        $job = $this->starting;
        $this->starting = null;
        /** @var Member $body */
        $body = $this->core->current;
        $job->group = $group = $body->group;
        $job->since = $this->core->now;
        $group->scope->name = $job;
        // While turns are timed, each request has a scope of its own to be charged to.
        $isTimed = $this->loop->meter->isOn;
        $marks = state_renew();
        $exchanges = $this->exchanges;
        $server = $this->server;
        // The server times each request. This stops a loop where no switch is allowed, and so no turn comes.
        $group->owner->deadline = $exchanges->timeout === 0
            ? 0
            : (int) \hrtime(true) + self::TURN + $exchanges->timeout;
        do {
            /** @var Request $request */
            $request = $job->request;
            $exchanges->groups[$id = $request->id] = $group;

            $response = ($this->handler)($request);

            if (!$response instanceof Response || $response->source !== null || !\is_string($response->body)) {
                self::send($job, $request->exchange(), $response);
                return;
            }
            if ($server->respond($id, $response->status, $response->headers, $response->reason, $response->body)) {
                $request->exchange()->stopClock();
                $request->exchange()->writeAll([$response->body]);
                return;
            }
            if (
                $job->hasPaused
                || $isTimed
                || \count($group->members) > 1
                || \count($group->undecided) > 0
                || $group->cancelled
                || $group->scope->locals !== null
                || isset($exchanges->made[$id])
                || $marks !== state_renew()
                || $marks < 0
                || $this->requestsLeft === 1
            ) {
                return;
            }
            --$this->requestsLeft;
            unset($exchanges->groups[$id]);
            $server->release($id);
            $next = $server->next($exchanges);
            $job->request = \is_int($next) ? $this->passOn($next) : $next;
        } while ($job->request !== null);
    }

    /** Gives requests their news, and returns the next that is new, if the turn has one. */
    private function passOn(Request|int|null $next): ?Request
    {
        while (true) {
            if (!\is_int($next)) {
                return $next;
            }
            $this->exchanges->get($next >> 2)?->notify($next & 3);
            $next = $this->server->next($this->exchanges);
        }
    }

    /** Whatever is not a Response with a string. */
    private static function send(Job $job, Exchange $exchange, mixed $response): void
    {
        if (!$response instanceof Response) {
            if ($response !== null || !$exchange->isAnswered) {
                throw new \TypeError(
                    'The handler must return a phasync\Http\Response, not ' . get_debug_type($response),
                );
            }
            return;
        }
        [$status, $headers, $source] = [$response->status, $response->headers, $response->source];
        if (\is_string($source)) {
            $exchange->sendFile($status, $headers, $source);
        } elseif ($source !== null) {
            $job->socket = WebSocket::open($exchange, $headers);
            if ($job->socket !== null) {
                $source($job->socket);
            }
        } elseif (is_iterable($response->body)) {
            $areEvents = $response->areEvents;
            if ($exchange->begin($status, $headers, $response->reason, $areEvents)) {
                $exchange->writeAll($response->body, $areEvents ? self::event(...) : null);
            }
        }
    }

    private static function event(mixed $event): string
    {
        return match (true) {
            $event instanceof Event => (string) $event,
            \is_string($event) => (string) new Event($event),
            default => throw new \TypeError(
                'An event must be a string or a phasync\Http\Event, not ' . get_debug_type($event),
            ),
        };
    }

    private function end(Job $job, int $id): void
    {
        $job->socket?->end();
        ($this->exchanges->made[$id] ?? null)?->end();
        unset($this->exchanges->made[$id], $this->exchanges->groups[$id]);
        $this->server->release($id);
        try {
            state_enter(0); // A buffer that it has left open is no output of the server's.
        } catch (Throwable $error) {
            $this->log->write(ErrorLog::describe($error), ErrorLog::trace($error), $job->request);
        }
        if (--$this->requestsLeft === 0) {
            ($this->onLimit)();
        }
    }

    private function fail(Job $job, Throwable $error): void
    {
        [$request, $group] = [$job->request ?? throw $error, $job->group];
        $isFault = $group->errors !== null && !$error instanceof RequestException;
        $this->server->fail($request->id, match (true) {
            $group->timedOut => 504,
            $error instanceof RequestException => (int) $error->getCode(),
            $isFault => 500,
            default => 503, // It was cancelled. If its client is still there, the server is stopping.
        });
        if ($isFault) {
            $this->log->write(ErrorLog::describe($error), ErrorLog::trace($error), $request);
        } elseif ($group->timedOut && $job->socket === null) {
            $where = $group->bodyCancelledBy === null ? [] : ErrorLog::trace($group->bodyCancelledBy);
            $this->log->write(
                'Stopped at the timeout of ' . ($this->exchanges->timeout / 1e9) . ' s',
                $where,
                $request,
            );
        }
    }
}
