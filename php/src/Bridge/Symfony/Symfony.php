<?php

declare(strict_types=1);

namespace phasync\Bridge\Symfony;

use phasync\Bridge\Framework;
use phasync\Bridge\Plan;
use phasync\Bridge\Watch;

/**
 * Symfony 5.4 to 7. Its kernel boots lazily, and after it has looked at the request. So what is kept is its code: the
 * autoloader, the classes, the compiled container and Twig's templates.
 *
 * @internal
 */
final class Symfony implements Framework
{
    /** The autoloader comes first. What follows it runs for each request. */
    private const FRONT = <<<'PATTERN'
        ~^(?:use[\w\\]+;)*require(?:_once)?dirname\(__DIR__\)\.'/vendor/autoload(?:_runtime)?\.php';.*new[\w\\]*Kernel\(~s
        PATTERN;

    private const CONTAINER = '~/Container[\w.]{7}/\w+\.php$|/\w+Kernel\w+Container\.php$~D';

    #[\Override]
    public static function plan(string $words, string $public): ?Plan
    {
        return (
            preg_match(self::FRONT, $words) === 1
                ? new Plan('Symfony', self::class, [\dirname($public) . '/vendor/autoload.php'], 1)
                : null
        );
    }

    #[\Override]
    public function loaders(): array
    {
        return [];
    }

    #[\Override]
    public function isGenerated(string $file, array $frames): bool
    {
        foreach (array_column($frames, 'object') as $object) {
            // Twig looks at a template's age only if it lacks the class.
            if ($object instanceof \Twig\Environment && preg_match('~/[0-9a-f]{32,}\.php$~D', $file) === 1) {
                return !$object->isAutoReload();
            }
        }
        $includer = array_column($frames, 'file')[0] ?? '';
        return (
            preg_match(self::CONTAINER, $file) === 1
            || preg_match(self::CONTAINER, $includer) === 1
            || str_starts_with(basename($file), '__CG__')
        );
    }

    #[\Override]
    public function boot(Watch $watch, array $files, int $point): void
    {
        $watch->include($files[0]);
    }
}
