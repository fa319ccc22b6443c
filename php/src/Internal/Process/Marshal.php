<?php

declare(strict_types=1);

namespace phasync\Internal\Process;

use phasync\ProcessException;
use Throwable;

/**
 * Results and exceptions on their way from a child to its parent.
 *
 * @internal
 */
final class Marshal
{
    public static function ofResult(mixed $result): string
    {
        try {
            $data = serialize($result);
        } catch (Throwable $error) {
            throw new ProcessException("The result of the child cannot be serialised: {$error->getMessage()}");
        }
        // serialize() writes a resource as the number 0, and says nothing.
        if (str_contains($data, 'i:0;') && self::holdsResource($result, \strlen($data))) {
            throw new ProcessException('The result of the child cannot be serialised: it holds a resource');
        }
        return $data;
    }

    public static function result(string $data): mixed
    {
        $result = unserialize($data);
        if ($result instanceof \__PHP_Incomplete_Class) {
            $class = explode('"', $data, 3)[1];
            throw new ProcessException("The result of the child is a {$class}, which the parent cannot load");
        }
        return $result;
    }

    public static function ofError(Throwable $error): string
    {
        for ($link = $error; $link !== null; $link = $link->getPrevious()) {
            $base = $link instanceof \Error ? \Error::class : \Exception::class;
            (new \ReflectionProperty($base, 'trace'))->setValue($link, self::traceOf($link));
        }
        try {
            $whole = serialize($error);
        } catch (Throwable) {
            $whole = serialize(null);
        }
        return serialize([self::describe($error), $whole]);
    }

    public static function error(string $data): Throwable
    {
        /** @var array{string, string} $parts */
        $parts = unserialize($data);
        try {
            $error = unserialize($parts[1]);
        } catch (Throwable) {
            $error = null; // The parent lacks the class of one in its chain.
        }
        return $error instanceof Throwable
            ? $error
            : new ProcessException("The child threw an exception that cannot be passed on: {$parts[0]}");
    }

    public static function describe(Throwable $error): string
    {
        return get_debug_type($error) . ": {$error->getMessage()} in {$error->getFile()}:{$error->getLine()}";
    }

    /** @return list<array<array-key, mixed>> without the loop's frames, and without arguments, which may be closures */
    private static function traceOf(Throwable $error): array
    {
        $trace = [];
        /** @var array{class?: string} $frame */
        foreach ($error->getTrace() as $frame) {
            if (preg_match('/^phasync\\\\(Internal|ext)\\\\/', $frame['class'] ?? '') !== 1) {
                $trace[] = array_diff_key($frame, ['args' => null]);
            }
        }
        return $trace;
    }

    /** @param int $budget ends the walk of an array that holds a reference to itself */
    private static function holdsResource(mixed $value, int $budget): bool
    {
        $seen = [];
        $pending = [[$value]];
        while ($budget > 0 && ($items = array_pop($pending)) !== null) {
            $budget -= \count($items);
            foreach ($items as $item) {
                if (\is_array($item)) {
                    $pending[] = $item;
                } elseif (\is_object($item)) {
                    $choosesItself = method_exists($item, '__serialize') || method_exists($item, '__sleep');
                    $pending[] = $choosesItself || isset($seen[spl_object_id($item)])
                        ? []
                        : get_mangled_object_vars($item);
                    $seen[spl_object_id($item)] = true;
                } elseif ($item !== null && !\is_scalar($item)) {
                    return true;
                }
            }
        }
        return false;
    }
}
