<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

/**
 * What HttpServer::next() reports beside new requests. HttpServer::eventId() names the request.
 *
 * @internal
 */
enum ServerEvent
{
    /** A call that gave IoStatus::WouldBlock may now get further. */
    case Ready;

    /** The reply can no longer be sent, or the WebSocket has closed. */
    case Gone;

    /** The handler has had its time. */
    case Timeout;

    /** HttpServer::notices() has messages for the error log. This event is of no request. */
    case Notice;
}
