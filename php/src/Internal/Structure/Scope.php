<?php

declare(strict_types=1);

namespace phasync\Internal\Structure;

use phasync\Internal\Core\Coroutine;

/**
 * Coroutines that share variables. While one is preempted, the others that become ready are held here.
 *
 * @internal
 */
final class Scope
{
    /** The one that is preempted. */
    public ?Coroutine $holder = null;

    /** @var list<Coroutine> */
    public array $held = [];

    public ?Locals $locals = null;

    /** The extension's number for the isolate that it runs in; 0 outside any. */
    public int $isolate = 0;

    /** @var string|\Stringable|null its own, or that of the scope around it */
    public $name = null;

    /** The nanoseconds that the Meter has seen it use. */
    public int $cpu = 0;

    /** A name may come from a client, and goes to logs and terminals. */
    public static function quote(string|\Stringable $name): string
    {
        $flags = JSON_UNESCAPED_SLASHES | JSON_UNESCAPED_UNICODE | JSON_INVALID_UTF8_SUBSTITUTE;
        return (string) preg_replace('/[\x7f-\x9f]/u', "\u{fffd}", (string) json_encode((string) $name, $flags));
    }
}
