<?php

declare(strict_types=1);

namespace phasync\Console\Supervision;

use phasync;
use phasync\Http\Internal\ErrorLog;
use phasync\Internal\Io\Listener as Accepted;
use phasync\Internal\Loop;
use phasync\Internal\Process\ChildSide;
use phasync\Internal\Topics\Registry;
use phasync\Internal\Topics\Servers;

/**
 * Takes the messages that the project's jobs and commands publish. Servers describes the socket.
 *
 * @internal
 */
final class TopicListener
{
    /** A deployment moves the project, and the jobs of the last few releases may still run. */
    private const MAX_PROJECTS = 4;

    /** @var array<string, \Fiber> by the project */
    private array $acceptors = [];

    /** @param list<int> $users those who may publish, beside the ones that Servers trusts */
    public function __construct(
        private readonly string $directory,
        private readonly array $users,
        private readonly string $reply,
        private readonly ErrorLog $log,
    ) {}

    /** Listens until it is cancelled. */
    public function run(): void
    {
        Registry::of(Loop::$current)->isInServer = true;
        phasync::run($this->listenOnDemand(...));
    }

    /** Has run() listen for the project that the directory now leads to. In the caller's scope, that would keep it from ending. */
    public function follow(): void
    {
        phasync::raiseFlag($this);
    }

    #[\phasync\Uninterruptible]
    private function listenOnDemand(): never
    {
        while (true) {
            $this->listen();
            phasync::awaitFlag($this);
        }
    }

    private function listen(): void
    {
        clearstatcache(true);
        $project = Servers::projectOf($this->directory);
        for ($place = 0; $place < Servers::MOST && !isset($this->acceptors[$project]); ++$place) {
            $socket = @stream_socket_server(Servers::address($project, $place));
            if ($socket !== false) {
                $this->acceptors[$project] = phasync::go($this->accept(...), [$socket, $project]);
            }
        }
        if (\count($this->acceptors) > self::MAX_PROJECTS) {
            array_map(phasync::cancel(...), array_splice($this->acceptors, 0, 1));
        }
    }

    /** @param resource $socket */
    private function accept(mixed $socket, string $project): void
    {
        \phasync\ext\close_on_exec($socket);
        ChildSide::$private[(int) $socket] = $socket;
        try {
            phasync::run(function () use ($socket, $project): never {
                while (true) {
                    $client = Accepted::accept(phasync::readable($socket));
                    if ($client === Accepted::Exhausted) {
                        phasync::sleep(0.1);
                    } elseif ($client !== Accepted::Empty) {
                        phasync::go($this->take(...), [$client, $project]);
                    }
                    unset($client);
                }
            });
        } finally {
            unset(ChildSide::$private[(int) $socket]);
            if (\is_resource($socket)) {
                fclose($socket);
            }
        }
    }

    /** @param resource $client */
    private function take(mixed $client, string $project): void
    {
        if (!Servers::trusts($client, $project, $this->users)) {
            $user = \phasync\ext\peer_user($client);
            $this->log->write(
                "User {$user} may not publish: only root, the server's users and the owner of {$project} may",
            );
            return;
        }
        stream_set_blocking($client, true);
        stream_set_timeout($client, Servers::TIMEOUT);
        $head = (string) @stream_get_contents($client, 9);
        /** @var array{1: int, 2: int} $lengths */
        $lengths = unpack('N2', str_pad($head, 9), 1);
        [$registry, $length] = [Registry::of(Loop::$current), $lengths[1] + $lengths[2]];
        if (\strlen($head) === 9 && $length > $registry->limit) {
            $this->log->write("A message of {$length} bytes for a topic is past --max-backlog");
        } elseif (
            \strlen($head) === 9
            && \strlen($frame = (string) @stream_get_contents($client, $length)) === $length
        ) {
            if ($head[0] !== Servers::BRIDGED || $this->reply !== Servers::BRIDGED) {
                $registry->publish(substr($frame, 0, $lengths[1]), substr($frame, $lengths[1]));
            }
            @fwrite($client, $this->reply);
        }
    }
}
