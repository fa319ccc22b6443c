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
 * The messages of a WebSocket that listens are run in the same way.
 *
 * @internal
 */
#[LoopCode]
final class Dispatcher
{
    /** @var int how many more requests until $onLimit is called; below 1 for never */
    public $requestsLeft = 0;

    private readonly HttpServer $server;
    private readonly Loop $loop;
    private readonly Core $core;
    private readonly Closure $handler;
    private readonly Closure $work;
    private readonly Closure $answer;

    /** The job that is on its way into its scope. */
    private ?Job $starting = null;

    /** @var array<int, IdleSocket> by the ids of their requests */
    private $idle = [];

    /** @param Closure(): void $onLimit */
    public function __construct(
        private readonly Exchanges $exchanges,
        private readonly ErrorLog $log,
        private readonly Closure $onLimit,
    ) {
        $this->server = $exchanges->server;
        $this->loop = $exchanges->loop;
        $this->handler = $exchanges->handler;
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
                ($this->idle[$next->id] ?? null)?->socket->end();
                unset($this->idle[$next->id]);
                $this->exchanges->release($next->id);
                $this->log->write(ErrorLog::describe($noStack), [], $next);
            }
            $job->hasPaused = true;
        }
    }

    /** Times out the request of a loop that cannot be preempted. Such a loop lets no turn come, and so no event. */
    public function expireIfOverdue(Member $running): void
    {
        for ($member = $running; ($owner = $member->owner()) !== null; $member = $owner) {
            $job = $member->group->scope->name;
            $id = $job instanceof Job ? $job->request?->id : null;
            if (
                $id !== null
                && ($this->exchanges->groups[$id] ?? null) === $member->group
                && $this->exchanges->isOverdue($id)
            ) {
                $this->loop->cancellation->expire($owner);
            }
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
        do {
            /** @var Request $request */
            $request = $job->request;
            $exchanges->groups[$id = $request->id] = $group;
            $isSocket = isset($this->idle[$id]);

            if ($isSocket) {
                $job->socket = $socket = $this->idle[$id]->socket;
                unset($this->idle[$id]);
                $exchanges->move($id, $group);
                $socket->dispatch($group);
            } else {
                $response = ($this->handler)($request);
                if (!$response instanceof Response || $response->source !== null || !\is_string($response->body)) {
                    self::send($job, $request->exchange(), $response);
                    return;
                }
                if ($server->respond($id, $response->status, $response->headers, $response->reason, $response->body)) {
                    $request->exchange()->writeAll([$response->body]);
                    return;
                }
            }

            if (
                $job->hasPaused
                || $isTimed
                || \count($group->members) > 1
                || \count($group->undecided) > 0
                || $group->cancelled
                || $group->scope->locals !== null
                || $marks !== state_renew()
                || $marks < 0
            ) {
                return;
            }
            if ($isSocket) {
                if (!$this->suspendSocket($job)) {
                    return;
                }
            } else {
                if (isset($exchanges->made[$id]) || $this->requestsLeft === 1) {
                    return;
                }
                --$this->requestsLeft;
                unset($exchanges->groups[$id]);
                $server->release($id);
            }
            $next = $server->next($exchanges);
            $job->request = $next instanceof ServerEvent ? $this->passOn($next) : $next;
        } while ($job->request !== null);
    }

    /** Passes events on to their requests. Returns the next request that needs a Fiber, if the turn has one. */
    private function passOn(Request|ServerEvent|null $next): ?Request
    {
        while ($next instanceof ServerEvent) {
            if ($next === ServerEvent::Notice) {
                array_map($this->log->write(...), $this->server->notices());
            } else {
                $this->exchanges->notify($id = $this->server->eventId(), $next);
                if (isset($this->idle[$id])) {
                    return $this->idle[$id]->request;
                }
            }
            $next = $this->server->next($this->exchanges);
        }
        return $next;
    }

    /** Leaves the job's WebSocket to wait without a Fiber. Returns false unless it has one that listens. */
    private function suspendSocket(Job $job): bool
    {
        $request = $job->request;
        $socket = $job->socket;
        if ($request === null || $socket === null || !$socket->isListening()) {
            return false;
        }
        $this->idle[$id = $request->id] = new IdleSocket($request, $socket);
        $job->socket = null;
        $this->exchanges->move($id, null);
        $this->server->awaitMessage($id);
        return true;
    }

    /** Sends a handler's result, unless that is a Response with a string. */
    public static function send(Job $job, Exchange $exchange, mixed $response): void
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
            $job->socket = $socket = WebSocket::open($exchange, $headers);
            if ($socket !== null) {
                $source($socket);
                $socket->dispatch($job->group);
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
        $isOver = !$this->suspendSocket($job);
        if ($isOver) {
            $job->socket?->end();
            $this->exchanges->release($id);
        }
        try {
            state_enter(0); // A buffer that it has left open is no output of the server's.
        } catch (Throwable $error) {
            $this->log->write(ErrorLog::describe($error), ErrorLog::trace($error), $job->request);
        }
        if ($isOver && --$this->requestsLeft === 0) {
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
        $job->socket?->ignoreMessages();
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
