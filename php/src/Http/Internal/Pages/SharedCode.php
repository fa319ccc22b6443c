<?php

declare(strict_types=1);

namespace phasync\Http\Internal\Pages;

use phasync\Internal\Structure\Coroutines;

use function phasync\ext\realms_prepare;

/**
 * Gives every realm the library: one set of classes, with the worker's statics.
 *
 * @internal
 */
final class SharedCode
{
    /** These name another library's classes, which are a realm's own. So each realm loads them for itself. */
    private const OF_REALMS = '~^(Revolt|Bridge|Http/Symfony)/|/Guzzle|/Psr15~';

    /** These may call a method that the application has written, as of a subclass of PDO. */
    private const CALLS_APPLICATION = '~^(Pool\.php|Internal/(Pools|Promises)/)~';

    /** These stand in for the extension. */
    private const UNUSED = '~^(Uninterruptible|Internal/(Spawner|Core/(Timers|Buffers?|PhpCore)|Sync/(Receiver|Sender)))\.php~';

    private static bool $isPrepared = false;

    /** @param string $unused matches more files that are to be left out */
    public static function prepare(string $unused = self::UNUSED): void
    {
        if (self::$isPrepared) {
            return;
        }
        self::$isPrepared = true;
        $root = \dirname(__DIR__, 3);
        $files = [];
        $folders = new \RecursiveDirectoryIterator($root, \FilesystemIterator::SKIP_DOTS);
        foreach (array_keys(iterator_to_array(new \RecursiveIteratorIterator($folders))) as $path) {
            $name = substr($path, \strlen($root) + 1);
            $isUsed = !self::is($name, self::UNUSED) && !self::is($name, $unused);
            if (str_ends_with($name, '.php') && !self::is($name, self::OF_REALMS) && $isUsed) {
                require_once $path;
                $files[$path] = self::is($name, self::CALLS_APPLICATION);
            }
        }
        self::tellFrameworksOfCoroutines();
        realms_prepare($files, 'phasync\\', static function (string $class) use ($root): void {
            $file = "{$root}/" . strtr(substr($class, \strlen('phasync\\')), '\\', '/') . '.php';
            if (@is_file($file)) {
                require $file;
            }
        });
    }

    private static function tellFrameworksOfCoroutines(): void
    {
        $wrappers = \phasync\Bridge\Coroutines::WRAPPERS;
        Coroutines::$wrap = static function (\Closure $fn) use ($wrappers): \Closure {
            /** @var callable(\Closure): \Closure $wrap */
            foreach ($wrappers as $sign => $wrap) {
                $fn = class_exists($sign, false) ? $wrap($fn) : $fn;
            }
            return $fn;
        };
    }

    private static function is(string $name, string $pattern): bool
    {
        return preg_match($pattern, $name) === 1;
    }
}
