<?php

declare(strict_types=1);

namespace phasync\Internal\Core;

use phasync\ext\LoopCode;

/**
 * A stack as the program's author sees it: the calls that their code makes, innermost first, with no arguments.
 *
 * @internal
 * @psalm-type Frame = array{file: string, line: int, call: string}
 */
#[LoopCode]
final class Stack
{
    /** @return list<Frame> */
    public static function ofFiber(\Fiber $fiber): array
    {
        $isLive = $fiber->isStarted() && !$fiber->isTerminated();
        return $isLive ? self::ofTrace((new \ReflectionFiber($fiber))->getTrace(DEBUG_BACKTRACE_IGNORE_ARGS)) : [];
    }

    /** @return list<Frame> */
    public static function ofGenerator(\Generator $outer): array
    {
        try {
            $reflection = new \ReflectionGenerator($outer);
            $inner = new \ReflectionGenerator($reflection->getExecutingGenerator());
            return [
                ['file' => $inner->getExecutingFile(), 'line' => $inner->getExecutingLine(), 'call' => 'yield'],
                ...self::ofTrace($reflection->getTrace(DEBUG_BACKTRACE_IGNORE_ARGS)),
            ];
        } catch (\ReflectionException) {
            return []; // It has just ended.
        }
    }

    /**
     * @param array<array-key, mixed> $trace as debug_backtrace() gives it
     * @return list<Frame>
     */
    public static function ofTrace(array $trace): array
    {
        $library = \dirname(__DIR__, 2) . '/';
        $frames = [];
        /** @var array{file?: string, line?: int, function: string, class?: string, type?: string} $frame */
        foreach ($trace as $frame) {
            if (isset($frame['file'], $frame['line']) && !str_starts_with($frame['file'], $library)) {
                $frames[] = ['file' => $frame['file'], 'line' => $frame['line'], 'call' => self::call($frame)];
            }
        }
        return $frames;
    }

    /**
     * The innermost frame that is in no package of Composer's or Debian's, or else the innermost of all.
     *
     * @param list<Frame> $frames
     * @return ?Frame
     */
    public static function applicationFrame(array $frames): ?array
    {
        foreach ($frames as $frame) {
            if (!str_contains($frame['file'], '/vendor/') && !str_starts_with($frame['file'], '/usr/share/php/')) {
                return $frame;
            }
        }
        return $frames[0] ?? null;
    }

    /** @param list<Frame> $frames */
    public static function place(array $frames): string
    {
        return $frames === [] ? 'an unknown place' : "{$frames[0]['file']}:{$frames[0]['line']}";
    }

    /** @param array{function: string, class?: string, type?: string, ...} $frame */
    private static function call(array $frame): string
    {
        // The name of an anonymous class goes on after a NUL.
        $class = explode("\0", $frame['class'] ?? '')[0];
        $class = match ($class) {
            'phasync\ext\Spawner', 'phasync\Internal\Spawner' => 'phasync',
            'phasync\ext\Receiver', 'phasync\Internal\Sync\Receiver' => 'phasync\ReadChannel',
            'phasync\ext\Sender', 'phasync\Internal\Sync\Sender' => 'phasync\WriteChannel',
            default => $class,
        };
        return $class === 'phasync\Internal\Driver\Driver'
            ? 'a loop'
            : $class . ($frame['type'] ?? '') . "{$frame['function']}()";
    }
}
