<?php

declare(strict_types=1);

namespace phasync\Internal\Core;

/**
 * Why control came back from a coroutine. The extension knows the cases by their order.
 *
 * @internal
 */
enum Status
{
    /** The coroutine is queued, or something will queue it. */
    case Parked;

    /** The coroutine is to go to the back of the ready queue. A bare Fiber::suspend() gives this, whatever its value. */
    case Yielded;

    case Preempted;

    /** The function of its Fiber has returned. */
    case Ended;

    /** The coroutine has not run, since it is a task that holds no Fiber. */
    case NoFiber;
}
