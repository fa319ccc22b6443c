<?php

declare(strict_types=1);

namespace phasync;

use phasync\Internal\Loop;
use phasync\Internal\Topics\Registry;

/** Publish and subscribe, across the workers. Nothing is kept for those who subscribe later. */
final class Topic
{
    /**
     * Each text that is published from this call on, in each publisher's order. Dropping the iterable unsubscribes.
     *
     * @return iterable<int, string> throws SubscriberDroppedException once it has fallen too far behind
     */
    public static function subscribe(string $name): iterable
    {
        return Registry::of(Loop::$current)->subscribe($name);
    }

    /**
     * In a burst it waits now and then, for the subscribers that can keep up. It never waits for one that cannot.
     *
     * From a job or a command it reaches the project's server, or throws RuntimeException.
     */
    public static function publish(string $name, string $text): void
    {
        Registry::of(Loop::$current)->publish($name, $text);
    }
}
