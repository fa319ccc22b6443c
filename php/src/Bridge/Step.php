<?php

declare(strict_types=1);

namespace phasync\Bridge;

/**
 * What a part of a boot has done to the state that each request starts afresh: handlers, settings and globals.
 *
 * @internal
 * @mago-expect lint:no-global
 */
final class Step
{
    /** @var list<callable> those of the steps that the request has taken */
    public static array $loadersSoFar = [];

    /** @var list<\Closure> */
    public array $calls = [];
    /** @var array<array-key, mixed> */
    public array $server = [];
    /** @var array<array-key, mixed> */
    public array $globals = [];
    /** @var list<callable> all that there are after it */
    public array $loaders = [];
    /** The file that the front controller includes for it, and what that returns. */
    public ?string $file = null;
    public mixed $result = null;

    public function take(): mixed
    {
        foreach ($this->calls as $call) {
            $call();
        }
        foreach ($this->server as $name => $value) {
            $_SERVER[$name] = $value;
        }
        foreach ($this->globals as $name => $value) {
            $GLOBALS[$name] = $value;
        }
        self::$loadersSoFar = $this->loaders;
        return $this->result;
    }
}
