<?php

declare(strict_types=1);

namespace phasync\Internal\Process;

use phasync\Internal\Io\Io;
use phasync\Internal\Loop;

/**
 * A shell that kills the workers if their supervisor dies. With the extension, the kernel does that.
 *
 * @internal
 */
final class OrphanKiller
{
    /** Each line names the living workers. It runs in the background, and so is no child of the supervisor. */
    private const SCRIPT = 'trap "" HUP INT TERM; { while read -r ids; do last=$ids; done <&3; kill -9 $last; } &';

    /**
     * @param resource $socket
     * @param resource $shell
     */
    private function __construct(
        private readonly Loop $loop,
        private readonly mixed $socket,
        private readonly mixed $shell,
    ) {}

    public static function startIfNeeded(Loop $loop): ?self
    {
        if (\extension_loaded('phasync') || !\function_exists('proc_open')) {
            return null;
        }
        $ours = [];
        $shell = Child::attempt(static function () use (&$ours): mixed {
            // @mago-expect analysis:possibly-invalid-argument Mago knows only pipes and files.
            return proc_open(self::SCRIPT, [['null'], ['null'], ['null'], ['socket']], $ours);
        });
        /** @var array{3: resource} $ours */
        // proc_close() closes the streams that proc_open() made, so the shell is reaped by hand.
        $status = 0;
        pcntl_waitpid(proc_get_status($shell)['pid'], $status);
        ChildSide::$private[(int) $ours[3]] = $ours[3];
        return new self($loop, $ours[3], $shell);
    }

    /**
     * @param list<int> $ids
     * @mago-expect lint:no-error-control-operator The workers go on if somebody has killed the shell.
     */
    public function guard(array $ids): void
    {
        @fwrite($this->socket, implode(' ', $ids) . "\n");
    }

    /** Waits for its end, since it holds the listening sockets too. */
    public function dismiss(): void
    {
        stream_socket_shutdown($this->socket, STREAM_SHUT_WR);
        $this->loop->io->await($this->socket, Io::READABLE, null);
        unset(ChildSide::$private[(int) $this->socket]);
        proc_close($this->shell);
    }
}
