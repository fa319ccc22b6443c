<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

/**
 * The result of a call of HttpServer that reads or writes, where that is no data.
 *
 * @internal
 */
enum IoStatus
{
    /** The message has been sent, or the reply has room for more. */
    case Ok;

    /** Nothing was done. A ServerEvent says when to try again. */
    case WouldBlock;

    /** All of the body has been read, or all the messages of a WebSocket that has closed. */
    case End;

    /** The client has left, or the server has answered in the handler's place. */
    case Gone;
}
