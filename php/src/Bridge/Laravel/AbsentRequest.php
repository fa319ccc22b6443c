<?php

declare(strict_types=1);

namespace phasync\Bridge\Laravel;

use Illuminate\Http\Request;
use phasync\Bridge\Watch;

/**
 * What the container has as the request while Laravel boots. It has no property, so any use of it shows.
 *
 * @internal
 */
final class AbsentRequest extends Request
{
    public static function make(): self
    {
        $class = new \ReflectionClass(self::class);
        $request = $class->newInstanceWithoutConstructor();
        for (; $class !== false; $class = $class->getParentClass()) {
            foreach ($class->getProperties() as $property) {
                $unset = function () use ($property): void {
                    unset($this->{$property->name});
                };
                if (!$property->isStatic() && $property->class === $class->name) {
                    $unset->bindTo($request, $class->name)?->__invoke();
                }
            }
        }
        return $request;
    }

    public function __get(mixed $key): never
    {
        Watch::refuse('reads the request');
    }

    public function __isset(mixed $key): never
    {
        Watch::refuse('reads the request');
    }

    public function __set(mixed $key, mixed $value): never
    {
        Watch::refuse('changes the request');
    }
}
