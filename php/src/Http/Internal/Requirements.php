<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

/** @internal */
final class Requirements
{
    public static function extension(): void
    {
        if (extension_loaded('phasync')) {
            return;
        }
        $built = dirname(__DIR__, 4) . '/modules/phasync.so';
        throw new \RuntimeException(
            'The server needs the phasync extension, which is not loaded. '
            . (
                is_file($built)
                    ? "Run `make install`, or start PHP with -d extension={$built}"
                    : 'Build it with `make`, and run `make install` or start PHP with -d extension=/path/to/phasync.so'
            ),
        );
    }

    /** Loads all of the server now: a process that is out of descriptors cannot open a class file later. */
    public static function server(): void
    {
        self::extension();
        foreach (['Http', 'Http/Internal', 'Console', 'Console/Supervision'] as $folder) {
            foreach (new \DirectoryIterator(dirname(__DIR__, 2) . "/{$folder}") as $file) {
                $_ = class_exists(strtr("phasync/{$folder}/{$file->getBasename('.php')}", '/', '\\'));
            }
        }
    }
}
