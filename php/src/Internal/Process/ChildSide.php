<?php

declare(strict_types=1);

namespace phasync\Internal\Process;

use Closure;
use phasync\Internal\Loop;
use Throwable;

use function phasync\ext\detach;
use function phasync\ext\isolate_current;
use function phasync\ext\isolate_enter;
use function phasync\ext\quit;

/**
 * The life of a forked process. It never returns to the frames of its parent, and never goes through
 * PHP's shutdown, which would run the parent's code and say goodbye on the parent's connections.
 *
 * @internal
 */
final class ChildSide
{
    private const FATAL = E_ERROR | E_CORE_ERROR | E_COMPILE_ERROR | E_USER_ERROR | E_PARSE | E_RECOVERABLE_ERROR;

    /** @var array<int, resource> by id: streams that only this process may hold, and a child closes */
    public static array $private = [];

    /** @var ?Closure(): mixed is called after exit() or a fatal error */
    public ?Closure $onDeath = null;

    private static ?self $present = null;

    /**
     * Freed to make room for the report of a child that has run out of memory.
     *
     * @mago-expect analysis:write-only-property
     */
    private static string $reserve = '';

    /** @param resource $socket is readable once the parent has hung up or died */
    private function __construct(
        public readonly mixed $socket,
        private readonly int|false $id,
    ) {}

    /** Without the extension, a child can only get ahead of the shutdown functions that come after this one. */
    public static function goFirstAtShutdown(): void
    {
        if (!\extension_loaded('phasync') && \function_exists('pcntl_fork')) {
            register_shutdown_function(self::finishIfFatal(...));
        }
    }

    /**
     * @param resource $socket
     * @param Closure(self, Loop): mixed $body
     * @param array<array-key, mixed> $keep
     */
    public static function run(mixed $socket, Closure $body, array $keep): never
    {
        Loop::$core->current = null; // From here on, nothing parks or is preempted into the parent's loop.
        $side = self::$present = new self($socket, getmypid());
        try {
            $side->separate($keep);
            $_guard = new OnExit(static fn() => $side->finish(Report::Died, 'called exit()'));
            $side->finish(Report::Returned, Marshal::ofResult($body($side, Loop::$current)));
        } catch (Throwable $error) {
            $side->finish(Report::Threw, Marshal::ofError($error));
        }
        exit(0); // Only a process that the body made with pcntl_fork() comes here.
    }

    /** @mago-expect lint:no-error-control-operator A parent that has gone is no error here. */
    public function send(Report $report, string $payload = ''): void
    {
        @fwrite($this->socket, pack('aJ', $report->value, \strlen($payload)));
        @fwrite($this->socket, $payload);
    }

    /** @param array<array-key, mixed> $keep */
    private function separate(array $keep): void
    {
        array_map(fclose(...), self::$private);
        self::$private = [(int) $this->socket => $this->socket];
        stream_set_timeout($this->socket, -1);
        error_clear_last();
        self::finishIfFatal(); // The first call of a function takes memory.
        self::$reserve = str_repeat(' ', 65_536);
        mt_srand();
        if (\extension_loaded('phasync')) {
            detach($keep);
            // A fatal error runs only the shutdown functions of the code outside any isolate.
            $isolate = isolate_current();
            isolate_enter(0);
            register_shutdown_function(self::finishIfFatal(...));
            isolate_enter($isolate);
        } elseif (ob_get_level() > 0) {
            ob_start(self::bypassBuffers(...), 1);
        }
        Loop::replace();
    }

    private static function bypassBuffers(string $output, int $phase): string
    {
        if ($output !== '') {
            file_put_contents('php://stdout', $output);
        }
        // Out of memory, PHP closes the buffers before it calls the shutdown functions.
        if (($phase & PHP_OUTPUT_HANDLER_FINAL) !== 0) {
            self::finishIfFatal();
        }
        return '';
    }

    private static function finishIfFatal(): void
    {
        self::$reserve = '';
        $error = error_get_last();
        if ($error !== null && ($error['type'] & self::FATAL) !== 0) {
            $how = "had a fatal error: {$error['message']} in {$error['file']}:{$error['line']}";
            self::$present?->finish(Report::Died, $how);
        }
    }

    private function finish(Report $report, string $payload): void
    {
        if ($this->id !== getmypid()) {
            return;
        }
        Loop::$core->current = null;
        try {
            // First, since the parent kills a child that has sent its last report.
            if ($report === Report::Died && $this->onDeath !== null) {
                ($this->onDeath)();
            }
            $this->send($report, $payload);
        } finally {
            if (\extension_loaded('phasync')) {
                quit();
            }
            if (\function_exists('posix_kill')) {
                posix_kill((int) $this->id, SIGKILL);
            } else {
                pcntl_exec('/bin/sh', ['-c', ':']);
            }
        }
    }
}
