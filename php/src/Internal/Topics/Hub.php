<?php

declare(strict_types=1);

namespace phasync\Internal\Topics;

/**
 * In the supervisor: passes what comes from each link on to all the others.
 *
 * @internal
 */
#[\phasync\ext\LoopCode]
final class Hub
{
    /** @var array<int, array{Link, resource}> */
    private array $links = [];

    /** @param int $limit the bytes that are kept for a process that has stalled */
    public function __construct(public readonly int $limit) {}

    /**
     * Serves one end of a socket pair until the other closes.
     *
     * @param resource $socket
     */
    public function serve(mixed $socket): void
    {
        $link = new Link($socket, $this->limit);
        $this->links[$key = spl_object_id($link)] = [$link, $socket];
        try {
            // A loss on the way here is every other process's loss too, so its frame is passed on with the rest.
            $link->run(function (array $_, string $frames) use ($key): void {
                $others = array_diff_key($this->links, [$key => true]);
                foreach ($others as [$other]) {
                    $other->send($frames);
                }
                foreach ($others as [$other]) {
                    $other->awaitRoom();
                }
            });
        } finally {
            unset($this->links[$key]);
        }
    }

    /** In a forked child. */
    public function closeAll(): void
    {
        foreach ($this->links as [, $socket]) {
            fclose($socket);
        }
    }
}
