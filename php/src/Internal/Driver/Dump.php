<?php

declare(strict_types=1);

namespace phasync\Internal\Driver;

use Fiber;
use phasync\ext\LoopCode;
use phasync\Internal\Core\Coroutine;
use phasync\Internal\Core\Wait;
use phasync\Internal\Structure\Group;
use phasync\Internal\Structure\Member;
use phasync\Internal\Task\TaskCoroutine;

/**
 * Describes every coroutine, from its record and its stack.
 *
 * @internal
 */
#[LoopCode]
final class Dump
{
    public static function of(?Group $root, ?Coroutine $current): string
    {
        if ($root === null) {
            return "No coroutines.\n";
        }
        $now = (int) hrtime(true);
        $text = '';
        foreach (Member::under($root) as $coroutine) {
            if ($coroutine->nested !== null && $coroutine->wait === Wait::NONE) {
                continue; // The body of its run() is on the same stack, and speaks for it.
            }
            $id = spl_object_id($coroutine);
            $age = sprintf('%.3f s', ($now - $coroutine->since) / 1e9);
            $state = match (true) {
                $coroutine === $current => 'running',
                $coroutine->wait !== Wait::NONE => 'waiting for '
                    . Wait::DESCRIPTIONS[$coroutine->wait]
                    . " for {$age}",
                $coroutine->group->scope->holder === $coroutine => "preempted for {$age}",
                $coroutine->fiber?->isSuspended() === false => 'running (it started another)',
                default => 'ready',
            };
            $kind = $coroutine instanceof TaskCoroutine ? 'task' : 'coroutine';
            $cancelled = ($coroutine->cancellation & Coroutine::CANCELLED) !== 0 ? ', cancelled' : '';
            $text .= "{$kind} #{$id}: {$state}{$cancelled}, at " . self::place($coroutine) . "\n";
        }
        return $text;
    }

    /** The innermost file and line that is not the library's. */
    private static function place(Coroutine $coroutine): string
    {
        $fiber = $coroutine->fiber;
        if ($fiber === null) {
            $generator = $coroutine instanceof TaskCoroutine ? $coroutine->generator : null;
            if ($generator === null) {
                return 'an unknown place';
            }
            $innermost = new \ReflectionGenerator((new \ReflectionGenerator($generator))->getExecutingGenerator());
            return $innermost->getExecutingFile() . ':' . $innermost->getExecutingLine();
        }
        /** @var list<array{file?: string, line?: int}> $frames */
        $frames = $fiber === Fiber::getCurrent()
            ? debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS)
            : (new \ReflectionFiber($fiber))->getTrace(DEBUG_BACKTRACE_IGNORE_ARGS);
        foreach ($frames as $frame) {
            if (isset($frame['file'], $frame['line']) && !str_starts_with($frame['file'], \dirname(__DIR__, 2) . '/')) {
                return "{$frame['file']}:{$frame['line']}";
            }
        }
        return 'an unknown place';
    }
}
