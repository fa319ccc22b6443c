<?php

declare(strict_types=1);

namespace phasync\Console;

/**
 * The terminal of `phasync top`: its size, and keys as they are pressed. Where stty cannot be run, keys need Enter.
 *
 * @internal
 */
final class Terminal
{
    /** q, Ctrl-C and Ctrl-\. The last two come as keys, since their signals would leave the terminal unrestored. */
    private const QUIT_KEYS = "qQ\x03\x1c";

    private readonly bool $hasKeyboard;
    private readonly string $savedMode;
    private bool $isSignalled = false;

    public function __construct()
    {
        if (\function_exists('pcntl_signal')) {
            foreach ([SIGTERM, SIGINT, SIGHUP] as $signal) {
                pcntl_signal($signal, fn(): bool => $this->isSignalled = true);
            }
        }
        $this->hasKeyboard = stream_isatty(STDIN);
        $this->savedMode = $this->hasKeyboard ? self::stty('-g') : '';
        if ($this->savedMode !== '') {
            self::stty('-icanon -echo -isig min 1');
        }
    }

    public function restore(): void
    {
        if ($this->savedMode !== '') {
            self::stty(escapeshellarg($this->savedMode));
        }
    }

    /** @return array{int, int} the columns and the rows */
    public function size(): array
    {
        [$rows, $columns] = array_map(intval(...), explode(' ', self::stty('size') . ' '));
        return $rows > 1 && $columns > 0 ? [$columns, $rows] : [80, 24];
    }

    /** @param list<string> $lines replace what the screen has. The terminal cuts off one that wide characters make too long */
    public function show(array $lines): void
    {
        echo "\e[H\e[?7l\e[K", implode("\n\e[K", $lines), "\n\e[J\e[?7h";
    }

    /** Waits for $seconds at most, and returns true as soon as the user wants to leave. */
    public function awaitQuit(float $seconds): bool
    {
        $deadline = (int) hrtime(true) + (int) ($seconds * 1e9);
        while (!$this->isSignalled() && ($left = intdiv($deadline - (int) hrtime(true), 1000)) > 0) {
            [$read, $write, $except] = [[STDIN], null, null];
            if (!$this->hasKeyboard) {
                usleep($left);
            } elseif (@stream_select($read, $write, $except, 0, $left) === 1) {
                $keys = (string) @fread(STDIN, 8192);
                if ($keys === '' || strpbrk($keys, self::QUIT_KEYS) !== false) {
                    return true;
                }
            }
        }
        return $this->isSignalled;
    }

    private function isSignalled(): bool
    {
        if (\function_exists('pcntl_signal_dispatch')) {
            pcntl_signal_dispatch();
        }
        return $this->isSignalled;
    }

    private static function stty(string $arguments): string
    {
        $input = stream_isatty(STDIN) ? '' : '</dev/tty';
        return \function_exists('shell_exec')
            ? trim((string) shell_exec("stty {$arguments} 2>/dev/null {$input}"))
            : '';
    }
}
