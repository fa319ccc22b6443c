<?php

declare(strict_types=1);

namespace phasync\Http\Internal\Pages\Kept;

use Closure;

/**
 * Saves the content of the built-in objects that can be put back. It calls no method that an application has written.
 *
 * @internal
 */
final class BuiltIns
{
    private const CONSTANT = [
        \Reflector::class,
        \ReflectionType::class,
        \DateTimeImmutable::class,
        \DateTimeZone::class,
    ];

    /** @return array{}|array{Closure, mixed}|null what puts it back, and what it holds; null if nothing can */
    public static function save(mixed $object): ?array
    {
        // A closure's variables can change behind these.
        if ($object instanceof \ReflectionFunction || $object instanceof \ReflectionParameter) {
            return [
                static fn(): bool => true,
                $object instanceof \ReflectionFunction ? $object->getClosure() : $object->getDeclaringFunction(),
            ];
        }
        foreach (self::CONSTANT as $class) {
            if ($object instanceof $class) {
                return [];
            }
        }
        return match (true) {
            $object instanceof \WeakReference => [static fn(): bool => true, $object->get()],
            $object instanceof \ArrayObject => self::arrayObject($object),
            $object instanceof \WeakMap => self::weakMap($object),
            $object instanceof \SplObjectStorage => self::storage($object),
            $object instanceof \SplDoublyLinkedList => self::linkedList($object),
            $object instanceof \DateTime => self::date($object),
            $object instanceof \DateInterval => self::interval($object),
            // It has no state, but for being open. Laravel's dumper has one.
            \is_resource($object) && self::isOutput($object) => [
                static fn(): array => stream_get_meta_data($object),
                null,
            ],
            default => null,
        };
    }

    /** @param resource $resource */
    private static function isOutput(mixed $resource): bool
    {
        return get_resource_type($resource) === 'stream' && stream_get_meta_data($resource)['stream_type'] === 'Output';
    }

    private static function method(string $class, string $name, object $object): Closure
    {
        return (new \ReflectionMethod($class, $name))->getClosure($object);
    }

    /** @return ?array{Closure, mixed} */
    private static function arrayObject(\ArrayObject $object): ?array
    {
        /** @var array{int, mixed} $saved */
        $saved = self::method(\ArrayObject::class, '__serialize', $object)();
        if (!\is_array($saved[1])) {
            return null;
        }
        /** @var array<array-key, mixed> $content */
        $content = self::method(\ArrayObject::class, 'getArrayCopy', $object)();
        $exchange = self::method(\ArrayObject::class, 'exchangeArray', $object);
        $setFlags = self::method(\ArrayObject::class, 'setFlags', $object);
        return [static fn(): array => [$exchange($content), $setFlags($saved[0])], $content];
    }

    /** @return array{Closure, mixed} */
    private static function weakMap(\WeakMap $map): array
    {
        $entries = static function () use ($map): array {
            $entries = [];
            /** @var mixed $value */
            foreach ($map as $key => $value) {
                $entries[] = [$key, $value];
            }
            return $entries;
        };
        $saved = $entries();
        return [
            static function () use ($map, $entries, $saved): void {
                foreach ($entries() as $entry) {
                    $map->offsetUnset($entry[0]);
                }
                foreach ($saved as $entry) {
                    $map[$entry[0]] = $entry[1];
                }
            },
            $saved,
        ];
    }

    /** @return ?array{Closure, mixed} */
    private static function storage(\SplObjectStorage $storage): ?array
    {
        if ((new \ReflectionMethod($storage, 'getHash'))->isUserDefined()) {
            return null;
        }
        $saved = new \SplObjectStorage();
        $saved->addAll($storage);
        $keep = self::method(\SplObjectStorage::class, 'removeAllExcept', $storage);
        $add = self::method(\SplObjectStorage::class, 'addAll', $storage);
        return [static fn(): array => [$keep(new \SplObjectStorage()), $add($saved)], $saved->__serialize()];
    }

    /** @return array{Closure, mixed} */
    private static function linkedList(\SplDoublyLinkedList $list): array
    {
        $method = static fn(string $name): Closure => self::method(\SplDoublyLinkedList::class, $name, $list);
        [$count, $pop, $load] = [$method('count'), $method('pop'), $method('__unserialize')];
        /** @var array{int, list<mixed>} $saved */
        $saved = $method('__serialize')();
        return [
            static function () use ($count, $pop, $load, $saved): void {
                for ($left = (int) $count(); $left > 0; $left--) {
                    $pop();
                }
                $load([$saved[0], $saved[1], []]);
            },
            $saved[1],
        ];
    }

    /**
     * Nothing gives one its exact state back, so a change ends the boot's use.
     *
     * @return array{Closure, mixed}
     */
    private static function interval(\DateInterval $interval): array
    {
        $format = self::method(\DateInterval::class, 'format', $interval);
        $state = static fn(): mixed => $format('%r %y %m %d %h %i %s %f %a');
        $saved = $state();
        return [static fn(): bool => $state() === $saved ? true : throw new \LogicException('It has changed'), null];
    }

    /** @return array{Closure, mixed} */
    private static function date(\DateTime $date): array
    {
        $saved = \DateTimeImmutable::createFromMutable($date)->__serialize();
        $load = self::method(\DateTime::class, '__unserialize', $date);
        return [static fn(): mixed => $load($saved), null];
    }
}
