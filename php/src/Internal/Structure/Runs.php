<?php

declare(strict_types=1);

namespace phasync\Internal\Structure;

use Closure;
use phasync\ext\LoopCode;
use phasync\Internal\Core\Core;
use phasync\Internal\Core\Status;
use phasync\Internal\Core\Wait;
use phasync\Internal\Core\Wake;
use Throwable;

/**
 * The body of a run() or scope(), and the wait for what it started. A nested one runs on its caller's Fiber.
 *
 * @internal
 */
#[LoopCode]
final class Runs
{
    public function __construct(
        private readonly Core $core,
        private readonly Coroutines $coroutines,
        private readonly Failures $failures,
    ) {}

    /**
     * @param array<array-key, mixed> $args
     * @param ?Scope $scope null for that of the caller
     */
    public function nested(Closure $fn, array $args, ?float $timeout, ?Scope $scope): mixed
    {
        $core = $this->core;
        /** @var Member $owner */
        $owner = $core->current;
        $group = new Group($scope ?? $owner->group->scope, $owner);
        $body = new Member();
        $body->fiber = $owner->fiber;
        $body->group = $group;
        if ($owner->cancellation === Member::CANCELLED) {
            $group->cancelled = true;
            $body->cancellation = Member::CANCELLED;
        }
        $group->members[\spl_object_id($body)] = $body;
        $owner->nested = $group;
        if ($timeout !== null) {
            $core->setTimer($owner, $timeout);
        }

        // No `finally` here: if PHP unwinds this Fiber at exit, the loop is gone and nothing may wait.
        $core->current = $body;
        $this->runBody($fn, $args);
        $this->coroutines->retire($body);
        $body->fiber = null;
        $core->current = $owner;
        try {
            if (\count($group->members) > 0) {
                $core->block(Wait::GROUP);
                // Cancellation cut this wait short, as it does any other.
                $group->bodyCancelledBy ??= $owner->mustStop() ? Wake::cancellation() : null;
            } elseif ($owner->group->scope->holder !== null) {
                $core->suspend(Status::Yielded); // Its own scope has a preempted coroutine.
            }
        } finally {
            $owner->nested = null;
            $owner->deadline = 0;
            $scope?->locals?->release();
        }
        return $this->failures->conclude($group);
    }

    /** @param array<array-key, mixed> $args */
    public function runBody(Closure $fn, array $args): mixed
    {
        /** @var Member $body */
        $body = $this->core->current;
        $group = $body->group;
        $handlers = \extension_loaded('phasync') ? \phasync\ext\error_handler_depth() : null;
        try {
            $group->result = $fn(...$args);
        } catch (Throwable $error) {
            if (Failures::isCancellation($body, $error)) {
                $group->bodyCancelledBy = $error;
                // Libraries set a handler around a call that they take never to throw.
                while ($handlers !== null && \phasync\ext\error_handler_depth() > $handlers) {
                    restore_error_handler();
                }
            } else {
                $this->failures->fail($group, $error);
            }
        }
        $this->failures->close($group);
        return $group->result;
    }
}
