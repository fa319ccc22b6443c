<?php

declare(strict_types=1);

namespace phasync\Internal;

/**
 * Why a Fiber gave control back to its resumer, when it has not ended.
 *
 * @internal
 */
enum Handback
{
    /** It is queued, or something will queue it. */
    case Parked;

    case Preempted;

    /** It is a runner, and its task has yielded or ended. */
    case RunnerFree;
}
