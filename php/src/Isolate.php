<?php

declare(strict_types=1);

namespace phasync;

use Closure;
use phasync\ext\LoopCode;
use phasync\Internal\Loop;

/** Static properties, static variables, globals, autoloaders, shutdown functions and settings of their own. */
#[LoopCode]
final class Isolate
{
    private const NOT_STARTED = -1;
    private const CLOSED = -2;

    /** The extension's number for it. */
    private int $id = self::NOT_STARTED;

    private int $runs = 0;
    private bool $hasShutdownFunctions = false;

    public function __construct()
    {
        if (!\extension_loaded('phasync')) {
            throw new \LogicException(
                'phasync\Isolate needs the extension: load it with extension=phasync.so in php.ini',
            );
        }
    }

    /**
     * Runs $fn, and all that it starts, in a scope with this isolate's state.
     *
     * @template T
     * @param Closure(): T $fn
     * @return T
     */
    public function run(Closure $fn): mixed
    {
        if ($this->id === self::CLOSED) {
            throw new \LogicException('This Isolate is closed: make a new one');
        }
        if (!Loop::$core->inCoroutine()) {
            /** @var T */
            return Loop::$current->run(fn(): mixed => $this->run($fn));
        }
        $outer = ext\isolate_current();
        $this->id = ext\isolate_enter($this->id);
        $state = ext\isolate_begin_run($outer);
        ++$this->runs;
        try {
            /** @var T */
            return Loop::$current->scope($fn, $this->id);
        } finally {
            --$this->runs;
            try {
                $this->hasShutdownFunctions = ext\isolate_end_run($state);
            } finally {
                ext\isolate_enter($outer);
            }
        }
    }

    /** @internal One that starts from what this one has now. This one must have run, and not be running. */
    public function copy(): self
    {
        $copy = new self();
        $copy->id = ext\isolate_copy($this->id);
        return $copy;
    }

    /** Runs its shutdown functions, and releases what it holds. Dropping the last reference to it does the same. */
    public function close(): void
    {
        if ($this->runs > 0) {
            throw new \LogicException('This Isolate is running: close it once its run() has returned');
        }
        try {
            if ($this->hasShutdownFunctions) {
                $this->run(ext\isolate_shut_down(...));
            }
        } finally {
            $this->end();
        }
    }

    /** PHP may forbid a switch here, so the shutdown functions get no scope. After exit(), a run() is still counted. */
    public function __destruct()
    {
        if ($this->runs === 0 && !$this->hasShutdownFunctions) {
            $this->end();
            return;
        }
        $outer = ext\isolate_current();
        try {
            if ($this->id > 0) {
                ext\isolate_enter($this->id);
                ext\isolate_shut_down();
            }
        } finally {
            ext\isolate_enter($outer === $this->id ? 0 : $outer);
            $this->end();
        }
    }

    private function end(): void
    {
        $id = $this->id;
        $this->id = self::CLOSED;
        $this->hasShutdownFunctions = false;
        if ($id > 0) {
            ext\isolate_end($id);
        }
    }

    private function __clone(): void {}
}
