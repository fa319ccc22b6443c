<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

use phasync\Http\Request;
use Throwable;

/**
 * The error log. An entry is one write: a line of JSON, or a line of text and then its trace, indented.
 *
 * No text of a client's or of an exception's can start a line. Traces have no arguments, which may be secrets.
 *
 * @internal
 */
final class ErrorLog
{
    /** The classes through which a trace goes from a handler into the server. */
    private const OF_SERVER = '/^phasync.(Http.Internal.Dispatcher|Http.Server|Console.Command)$/D';

    /** @var resource */
    private mixed $stream;
    private readonly ?string $path;

    public function __construct(
        ?string $path,
        private readonly bool $json,
    ) {
        // A worker changes its directory.
        $this->path =
            $path === null || preg_match('~^(/|-$|\w+://)~', $path) === 1 ? $path : (string) getcwd() . "/{$path}";
        $this->reopen();
    }

    /** Opens the file again, since it may have been rotated. */
    public function reopenIfPossible(): void
    {
        try {
            $this->reopen();
        } catch (\RuntimeException $error) {
            $this->write($error->getMessage());
        }
    }

    /** Logs one of PHP's warnings, as an error handler. */
    public function warning(int $level, string $message, string $file, int $line): bool
    {
        if ((error_reporting() & $level & ~E_USER_ERROR) === 0) {
            return false;
        }
        $kind = match ($level) {
            E_NOTICE, E_USER_NOTICE => 'Notice',
            E_DEPRECATED, E_USER_DEPRECATED => 'Deprecated',
            default => 'Warning',
        };
        $this->write("{$kind}: {$message} in {$file}:{$line}");
        return true;
    }

    private function reopen(): void
    {
        $path = in_array($this->path, [null, '-', '/dev/stderr'], true) ? 'php://stderr' : $this->path;
        $stream = @fopen($path === '/dev/stdout' ? 'php://stdout' : $path, 'ae');
        if ($stream === false) {
            throw new \RuntimeException('Cannot write the error log: ' . (error_get_last()['message'] ?? $path));
        }
        $this->stream = $stream;
    }

    public static function describe(Throwable $error): string
    {
        return $error::class . ": {$error->getMessage()} in {$error->getFile()}:{$error->getLine()}";
    }

    /** @return list<string> */
    public static function trace(Throwable $error): array
    {
        $lines = [];
        /** @var array{file?: string, line?: int, class?: string, type?: string, function: string} $frame */
        foreach ($error->getTrace() as $depth => $frame) {
            // The rest is the server's, and the same for every request.
            if (preg_match(self::OF_SERVER, $frame['class'] ?? '') === 1) {
                break;
            }
            $place = isset($frame['file'], $frame['line'])
                ? "{$frame['file']}({$frame['line']})"
                : '[internal function]';
            $lines[] =
                "#{$depth} {$place}: " . ($frame['class'] ?? '') . ($frame['type'] ?? '') . "{$frame['function']}()";
        }
        $cause = $error->getPrevious();
        return $cause === null ? $lines : [...$lines, 'After ' . self::describe($cause), ...self::trace($cause)];
    }

    /** @param list<string> $trace */
    public function write(string $message, array $trace = [], ?Request $request = null): void
    {
        $time = gmdate('Y-m-d\TH:i:s\Z');
        $found = [];
        preg_match('/^[^-]*-(?!0{32})([\da-f]{32})(-|$)/', $request?->header('traceparent') ?? '', $found);
        $traceId = $found[1] ?? null;
        if ($this->json) {
            $entry = ['time' => $time, 'pid' => getmypid(), 'message' => $message];
            if ($request !== null) {
                $entry +=
                    [
                        'client' => $request->ip() ?? 'unix',
                        'method' => $request->method,
                        'target' => $request->target(),
                    ] + ($traceId === null ? [] : ['trace_id' => $traceId]);
            }
            $text = json_encode(
                $entry + ($trace === [] ? [] : ['trace' => $trace]),
                JSON_UNESCAPED_SLASHES | JSON_INVALID_UTF8_SUBSTITUTE,
            );
        } else {
            $about = $request === null
                ? ''
                : "{$request->method} {$request->target()} from " . ($request->ip() ?? 'unix') . ': ';
            $text = implode("\n    ", array_map(self::escape(...), [
                "{$time} ["
                    . (int) getmypid()
                    . "] {$about}{$message}"
                    . ($traceId === null ? '' : " trace_id={$traceId}"),
                ...$trace,
            ]));
        }
        @fwrite($this->stream, "{$text}\n");
    }

    /** Escapes control characters and line separators, also those beyond ASCII. */
    private static function escape(string $text): string
    {
        $hex = static fn(array $match): string => '\x'
        . implode('\x', str_split(strtoupper(bin2hex((string) $match[0])), 2));
        return (string) preg_replace_callback('/[\x00-\x1f\x7f]|\xc2[\x80-\x9f]|\xe2\x80[\xa8\xa9]/', $hex, $text);
    }
}
