<?php

declare(strict_types=1);

namespace phasync\Http\Internal\Pages;

use phasync;
use phasync\Http\Internal\Dispatcher;
use phasync\Http\Internal\Exchange;
use phasync\Http\Internal\Job;
use phasync\Http\Request;
use phasync\Http\Response;
use phasync\Internal\Loop;
use phasync\Internal\Structure\Member;

use function phasync\ext\request_finish;

/**
 * Sends a Response, such as a WebSocket, in the place of a page's own reply.
 *
 * @internal
 */
final class Takeover
{
    /** Seconds for a WebSocket's closure to finish once its client has left. */
    private const GRACE = 1.0;

    /** Returns when the reply has ended or the client has left, so that the framework around it goes on as usual. */
    public static function send(Request $request, Response $response): void
    {
        $exchange = Handover::outputOf($request);
        if (!$exchange instanceof Exchange) {
            throw new \LogicException(
                'A page that a handler wraps cannot send a Response: return it from that handler',
            );
        }
        $rest = headers_sent() ? null : request_finish();
        if ($rest === null) {
            throw new \LogicException("A Response cannot be sent once the page's own reply has begun");
        }
        // Such as the cookies that middleware has set.
        /** @var array<string> $lines */
        $lines = preg_grep(
            '/^(content-(type|length|encoding)|transfer-encoding):/i',
            $rest[0][1] ?? [],
            PREG_GREP_INVERT,
        );
        $merged = new Response($response->body, $response->status, array_values($lines), $response->reason);
        [$merged->areEvents, $merged->source] = [$response->areEvents, $response->source];
        $job = new Job();
        try {
            self::untilLeft($exchange, $job, $merged->withHeaders($response->headers));
            $job->socket?->end();
        } catch (\Throwable $error) {
            $exchange->cut();
            throw $error;
        } finally {
            [$exchange->isAnswered, $exchange->onLeave] = [true, null];
        }
    }

    private static function untilLeft(Exchange $exchange, Job $job, Response $response): void
    {
        /** @var Member $caller */
        $caller = Loop::$current->running();
        $exchange->isAnswered = true;
        try {
            phasync::run(static function () use ($exchange, $job, $response, $caller): void {
                $exchange->onLeave = static fn() => Loop::$core->setTimer(
                    $caller,
                    $job->socket === null ? 0.0 : self::GRACE,
                );
                if (\is_string($response->body) && $response->source === null) {
                    $response = new Response(
                        [$response->body],
                        $response->status,
                        $response->headers,
                        $response->reason,
                    );
                }
                Dispatcher::send($job, $exchange, $response);
            });
        } catch (phasync\TimeoutException $timeout) {
            if (!$exchange->isGone) {
                throw $timeout;
            }
        }
    }
}
