<?php

declare(strict_types=1);

/** Sends a DBGp command, unless it is null, and returns the next packet. */
function dbgp(mixed $session, ?string $command): string
{
    if ($command !== null) {
        fwrite($session, "{$command}\0");
    }
    stream_get_line($session, 100, ending: "\0");
    return (string) stream_get_line($session, 1 << 20, ending: "\0");
}
