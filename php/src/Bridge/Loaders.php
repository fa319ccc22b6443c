<?php

declare(strict_types=1);

namespace phasync\Bridge;

use function phasync\ext\boot_only_loads;

/**
 * The autoloaders as a boot has left them. A class may stay in the realm if every request would get it from the same file.
 *
 * @internal
 */
final class Loaders
{
    public const CHANGED = 'a request changes the autoloaders';

    private const COMPOSER = 'Composer\Autoload\ClassLoader';

    /** @var list<array{object, array<string, int>, array<array-key, mixed>}> each with its caches, and its other properties */
    private array $objects = [];
    /** @var list<string> Each of these static loaders has a folder of its name, and does more than load from that. */
    private array $folders = [];
    /** False if one of them could choose by the request. */
    private bool $areKnown = true;

    public function __construct(
        private readonly Framework $framework,
    ) {
        $known = [self::COMPOSER => ["\0" . self::COMPOSER . "\0missingClasses"]] + $framework->loaders();
        foreach (spl_autoload_functions() as $loader) {
            $function = $loader instanceof \Closure ? new \ReflectionFunction($loader) : null;
            /** @var mixed $owner */
            $owner = \is_array($loader) ? $loader[0] : $function?->getClosureThis();
            if (\is_string($owner) && \array_key_exists($owner, $known)) {
                $this->folders[] = "/{$owner}";
            } elseif (\is_object($owner) && \array_key_exists($owner::class, $known)) {
                $caches = array_flip($known[$owner::class]);
                $this->objects[] = [$owner, $caches, array_diff_key(get_mangled_object_vars($owner), $caches)];
            } elseif ($function?->getClosureUsedVariables() !== [] || !boot_only_loads($loader)) {
                $this->areKnown = false;
            }
        }
    }

    /** One that a request adds last is asked only for what the boot's do not have, and so is no change. */
    public function change(): ?string
    {
        foreach ($this->objects as [$object, $caches, $state]) {
            if (array_diff_key(get_mangled_object_vars($object), $caches) !== $state) {
                return self::CHANGED;
            }
        }
        return \array_slice(spl_autoload_functions(), 0, \count(Step::$loadersSoFar)) === Step::$loadersSoFar
            ? null
            : self::CHANGED;
    }

    /** @return list<object> those whose properties say where a class is */
    public function objects(): array
    {
        return array_map(static fn(array $loader): object => $loader[0], $this->objects);
    }

    /**
     * Null unless every request would get the same there. True if that follows from the autoloaders, and false if the
     * framework has generated the file.
     *
     * @param string $file the one that is being included; empty for a call of class_alias()
     * @mago-expect lint:no-boolean-flag-parameter
     */
    public function origin(string $file, bool $isAutoloading): ?bool
    {
        if (!$this->areKnown || $this->change() !== null) {
            return null;
        }
        $frames = Frames::last(8);
        if ($this->framework->isGenerated($file, $frames)) {
            return false;
        }
        /** @var mixed $added One that is a private method is no callable here. */
        foreach (\array_slice(spl_autoload_functions(), \count(Step::$loadersSoFar)) as $added) {
            $source = \is_callable($added) ? (new \ReflectionFunction($added(...)))->getFileName() : false;
            if (\in_array($source, [false, ...array_column($frames, 'file')], true)) {
                return null;
            }
        }
        return $isAutoloading && str_replace($this->folders, '', $file) === $file ? true : null;
    }
}
