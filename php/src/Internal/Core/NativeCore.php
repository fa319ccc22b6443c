<?php

declare(strict_types=1);

namespace phasync\Internal\Core;

use Closure;
use phasync\ext\LoopCode;

/**
 * The Core of the extension. That has the methods, and finds these properties by name.
 *
 * @internal
 */
#[LoopCode]
final class NativeCore extends \phasync\ext\Core implements Core
{
    /** @var ?Coroutine */
    public $current = null;

    /** @var int */
    public $now = 0;

    /** @var Status */
    public $parked = Status::Parked, $yielded = Status::Yielded, $preempted = Status::Preempted;

    /** @var Status */
    public $ended = Status::Ended, $noFiber = Status::NoFiber;

    /** @var Wake */
    public $timedOut = Wake::TimedOut, $cancelled = Wake::Cancelled, $closed = Wake::Closed;

    /** @var int */
    public $forSleep = Wait::SLEEP, $forPoller = Wait::POLLER, $forGroup = Wait::GROUP;

    /** @var int */
    public $forChannelRead = Wait::CHANNEL_READ, $forLoad = Wait::LOAD;

    /** @var int */
    public $whenCancelled = Coroutine::CANCELLED, $perShield = Coroutine::SHIELD;

    /** @var Closure(): never */
    public $refuseWait;

    /** @var Closure(Wake, int): never */
    public $raise;

    /** @param Closure(): never $refuseWait says why the running code cannot wait */
    public function __construct(Closure $refuseWait)
    {
        $this->refuseWait = $refuseWait;
        $this->raise = static fn(Wake $wake, int $wait) => $wake->raise($wait);
        parent::__construct(new Coroutine());
    }
}
