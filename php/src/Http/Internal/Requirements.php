<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

/** @internal */
final class Requirements
{
    public static function extension(): void
    {
        if (!extension_loaded('phasync')) {
            throw new \RuntimeException(
                'The server needs the phasync extension, which is not loaded. Build it with `make`, and put '
                . 'extension=phasync.so in php.ini after `make install`, or pass -d extension=/path/to/phasync.so to php',
            );
        }
    }
}
