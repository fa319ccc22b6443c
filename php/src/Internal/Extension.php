<?php

declare(strict_types=1);

namespace phasync\Internal;

use phasync\CancelledException;
use phasync\ext;
use phasync\Internal\Sync\Channel;
use phasync\Isolate;
use phasync\Shared;

/**
 * Hands the extension what it needs of the library, since it has none of the library's names.
 *
 * @internal
 */
final class Extension
{
    private static bool $isBound = false;

    public static function bind(ext\Core $core): void
    {
        if (self::$isBound) {
            return;
        }
        self::$isBound = true;
        ext\register_library(\dirname(__DIR__) . '/', CancelledException::class, Isolate::class, Shared::class);
        $channel = (new \ReflectionClass(Channel::class))->newInstanceWithoutConstructor();
        ext\register_channel($channel->read(...), $channel->write(...));
        NativeSpawner::useCore($core);
    }
}
