<?php

declare(strict_types=1);

namespace phasync\Internal\Process;

/**
 * What a child tells its parent. On the wire: this byte, the length of a payload in 8 bytes, and the payload.
 *
 * @internal
 */
enum Report: string
{
    public const HEAD_BYTES = 9;

    /** A worker's $main has come to its first wait. */
    case Ready = 'R';

    /** A worker has begun to stop. */
    case Draining = 'D';

    /** A worker takes no more work, and ends by itself when it has done what it has. */
    case Retiring = 'L';

    /** With a text for the supervision's `onNews`. */
    case News = 'N';

    /** A worker's loop is running. */
    case Alive = 'A';

    /** With lines for where it is, as it dies. The extension sends this one. */
    case Trace = 'S';

    /** The exception that follows is that of a worker's $main itself. */
    case MainFailed = 'M';

    /** With the result, from Marshal. */
    case Returned = 'V';

    /** With the exception, from Marshal. */
    case Threw = 'T';

    /** With words for how: by exit(), or of a fatal error. */
    case Died = 'X';
}
