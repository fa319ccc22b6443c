<?php

declare(strict_types=1);

namespace phasync\Internal\Topics;

/**
 * Takes the messages of every topic as they come, with no coroutine of its own.
 *
 * @internal
 */
interface Sink
{
    /** Must not wait. */
    public function deliver(string $name, string $text): void;

    /** Returns true if publishers should hold off. It must come to be false by itself. */
    public function isBehind(): bool;

    /** Messages of any topic may have been missed. */
    public function lose(): void;
}
