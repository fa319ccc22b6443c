<?php

declare(strict_types=1);

namespace phasync\Internal\Process;

use Closure;
use phasync\Internal\Io\Io;
use phasync\Internal\Loop;
use phasync\ProcessException;
use phasync\TimeoutException;

/**
 * A forked process, as its parent sees it. Whoever starts one must call end().
 *
 * @internal
 */
final class Child
{
    /** A program that the child started may hold its socket open, so the socket does not always tell of its death. */
    private const REAP_INTERVAL = 0.25;

    private const MAX_TRIES_TO_KILL = 5000;

    /** How it ended, in words; null until it has been reaped. */
    public ?string $fate = null;

    private string $buffer = '';

    /** exec() parks. Meanwhile nobody may reap the child, and so free its id. */
    private int $signalling = 0;

    /** @param resource $socket */
    private function __construct(
        private readonly Loop $loop,
        public readonly int $id,
        private readonly mixed $socket,
        private readonly int|false $parent,
    ) {}

    public static function requireSupport(string $caller): void
    {
        foreach (['pcntl_fork', 'pcntl_waitpid', 'pcntl_signal'] as $function) {
            if (!\function_exists($function)) {
                throw new \LogicException("{$caller} needs the pcntl extension: {$function}() is missing or disabled");
            }
        }
        if (!\function_exists('posix_kill') && !(\function_exists('exec') && \function_exists('pcntl_exec'))) {
            throw new \LogicException("{$caller} needs the posix extension: posix_kill() is missing or disabled");
        }
    }

    /**
     * @param Closure(ChildSide, Loop): mixed $body runs in the child, outside any run() of its new loop
     * @param array<array-key, mixed> $keep has the connections that the child may use
     */
    public static function start(Loop $loop, Closure $body, array $keep): self
    {
        $loop::$core->caller(); // Throws if it is cancelled, or could not wait for a child.
        if (!\extension_loaded('phasync')) {
            gc_collect_cycles(); // Or the child's collector would run the destructors of this garbage too.
        }
        pcntl_signal_dispatch(); // Or the child would handle the signals that are queued too.
        [$ours, $theirs] = self::socketPair();
        $id = self::attempt(pcntl_fork(...));
        ChildSide::$private[(int) $ours] = $ours;
        if ($id === 0) {
            ChildSide::run($theirs, $body, $keep);
        }
        fclose($theirs);
        stream_set_blocking($ours, false);
        stream_set_read_buffer($ours, 0);
        return new self($loop, $id, $ours, getmypid());
    }

    /** @return array<resource> */
    public static function socketPair(): array
    {
        return self::attempt(static fn(): array|false => stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0));
    }

    /**
     * Calls a function that fails with a warning, and makes an exception of that.
     *
     * @template T
     * @param Closure(): (T|false) $call
     * @return T
     */
    public static function attempt(Closure $call): mixed
    {
        set_error_handler(static function (int $_, string $message): never {
            $reason = str_starts_with($message, 'pcntl_fork') ? pcntl_strerror(pcntl_get_last_error()) : $message;
            throw new ProcessException("Cannot start a process: {$reason}");
        }, E_WARNING);
        try {
            $result = $call();
            return $result === false ? throw new ProcessException('Cannot start a process') : $result;
        } finally {
            restore_error_handler();
        }
    }

    /** @return ?array{Report, string} the next report and its payload; null once the child has no more to say */
    public function receive(): ?array
    {
        if (!$this->fill(Report::HEAD_BYTES)) {
            return null;
        }
        /** @var array{kind: string, length: int} $head */
        $head = unpack('akind/Jlength', $this->buffer);
        if (!$this->fill(Report::HEAD_BYTES + $head['length'])) {
            return null;
        }
        $payload = substr($this->buffer, Report::HEAD_BYTES, $head['length']);
        $this->buffer = substr($this->buffer, Report::HEAD_BYTES + $head['length']);
        return [Report::from($head['kind']), $payload];
    }

    /** Makes the child's socket readable. Its reports still come. */
    public function hangUp(): void
    {
        if ($this->fate === null) {
            stream_socket_shutdown($this->socket, STREAM_SHUT_WR);
        }
    }

    /** Sends the child one byte. */
    public function nudge(): void
    {
        if ($this->fate === null) {
            // @mago-expect lint:no-error-control-operator A child that has just died is no error here.
            @fwrite($this->socket, '.');
        }
    }

    public function signal(int $signal): void
    {
        if ($this->reap()) {
            return;
        }
        ++$this->signalling;
        try {
            if (\function_exists('posix_kill')) {
                posix_kill($this->id, $signal);
            } else {
                exec("kill -{$signal} {$this->id}");
            }
        } finally {
            --$this->signalling;
        }
    }

    /** Sends SIGKILL, at a moment when the child is not writing to the OPcache that it shares. Call it shielded. */
    public function kill(): void
    {
        for ($left = \extension_loaded('phasync') ? self::MAX_TRIES_TO_KILL : 0; $left > 0; --$left) {
            if ($this->reap() || \phasync\ext\try_kill($this->id)) {
                return;
            }
            $this->pause(0.001);
        }
        $this->signal(SIGKILL);
    }

    /** Kills the child if it still runs, and reaps it. */
    public function end(): void
    {
        if ($this->parent !== getmypid()) {
            return; // A process that pcntl_fork() made is ending, and the child is not its own.
        }
        $this->loop->shield(function (): void {
            $this->kill();
            for ($pause = 0.0001; !$this->reap(); $pause = min($pause * 2, self::REAP_INTERVAL)) {
                $this->pause($pause);
            }
        });
        unset(ChildSide::$private[(int) $this->socket]);
        fclose($this->socket);
    }

    private function pause(float $seconds): void
    {
        // PHP unwinds the coroutines that exit() left behind, and they can no longer wait.
        if ($this->loop::$core->inCoroutine()) {
            $this->loop->sleep($seconds);
        } else {
            usleep(1000);
        }
    }

    private function fill(int $bytes): bool
    {
        while (\strlen($this->buffer) < $bytes) {
            try {
                $this->loop->io->await($this->socket, Io::READABLE, $this->fate === null ? self::REAP_INTERVAL : 0.0);
            } catch (TimeoutException) {
                $this->reap();
            }
            $data = (string) fread($this->socket, 262_144);
            if ($data === '' && ($this->fate !== null || feof($this->socket))) {
                return false;
            }
            $this->buffer .= $data;
        }
        return true;
    }

    /** Returns true if the child has ended. Does not wait. */
    private function reap(): bool
    {
        $status = 0;
        $this->fate ??= match ($this->signalling > 0 ? 0 : pcntl_waitpid($this->id, $status, WNOHANG)) {
            0 => null,
            -1 => 'ended, and something else took its exit status',
            default => pcntl_wifsignaled((int) $status)
                ? 'was killed by signal ' . (int) pcntl_wtermsig((int) $status)
                : 'exited with code ' . (int) pcntl_wexitstatus((int) $status),
        };
        return $this->fate !== null;
    }
}
