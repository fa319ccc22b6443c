<?php

declare(strict_types=1);

namespace phasync\Bridge;

use Closure;

use function phasync\ext\boot_freeze;

/**
 * Boots an application in the running realm, and freezes it. Each request then takes the boot's steps in its stead.
 *
 * @internal
 */
final class Boot
{
    /** @var list<Step> */
    private static array $steps = [];

    /**
     * @param class-string<Framework> $class
     * @param list<string> $files
     * @param Closure(mixed): ?array<array-key, mixed> $save
     * @param Closure(?string, list<string>, list<array{string, string}>, list<string>): void $report gets what stands in
     *        the way, the included files, the other files with the test of each, and the names read from `$_SERVER`
     */
    public static function run(string $class, array $files, int $point, Closure $save, Closure $report): void
    {
        $framework = (new \ReflectionClass($class))->newInstance();
        $watch = new Watch($report);
        try {
            $watch->start($framework::START);
            $framework->boot($watch, $files, $point);
            self::$steps = $watch->stop();
            $trust = $watch->unwatched(static fn(): Loaders => new Loaders($framework));
        } catch (\Throwable $error) {
            $watch->end('its boot throws ' . $error::class . ", in {$error->getFile()}:{$error->getLine()}");
            return;
        }
        $seams = [];
        foreach (self::$steps as $number => $step) {
            if ($step->file !== null) {
                $seams[$step->file] = 'return \\' . self::class . "::take({$number});";
            }
        }
        gc_collect_cycles();
        /** @var mixed $obstacle */
        $obstacle = boot_freeze(
            $trust,
            $save,
            $seams,
            $trust->origin(...),
            $trust->change(...),
            $trust->objects(),
            $framework::START,
        );
        $watch->end($obstacle === null || \is_string($obstacle) ? $obstacle : self::describe($obstacle));
    }

    public static function take(int $step): mixed
    {
        return self::$steps[$step]->take();
    }

    private static function describe(mixed $value): string
    {
        $class = \is_object($value) ? new \ReflectionObject($value) : null;
        $destructor = $class?->hasMethod('__destruct') === true ? $class?->getMethod('__destruct') : null;
        return (
            'its boot leaves a '
            . get_debug_type($value)
            . (
                $destructor?->isUserDefined() === true
                    ? ", which has a destructor, in {$destructor?->getFileName()}:{$destructor?->getStartLine()}"
                    : ', which cannot be put back'
            )
        );
    }
}
