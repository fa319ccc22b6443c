<?php

declare(strict_types=1);

namespace phasync\Internal\Topics;

use Closure;
use phasync\ext\LoopCode;
use phasync\Internal\Core\Wait;
use phasync\Internal\Core\WaitQueue;
use phasync\Internal\Io\Io;
use phasync\Internal\Loop;
use phasync\TimeoutException;

/**
 * One end of a socket that carries topics' messages between two processes.
 *
 * Senders wait for a peer that is reading, and not for one that has stalled. What a stalled peer leaves beyond the
 * limit is thrown away, and it is told so.
 *
 * A frame is the lengths of a name and of a text, in 32 bits each, and then the two.
 *
 * @internal
 */
#[LoopCode]
final class Link
{
    private const LOST = "\xff\xff\xff\xff\0\0\0\0";
    private const PIECE = 65_536;
    private const HIGH_WATER = 4 * self::PIECE;
    /** The seconds after which a peer that takes nothing has stalled. */
    private const STALL = 0.5;

    /** The rest of the frames that have begun to go out, from `$offset` on. */
    private string $sending = '';
    private int $offset = 0;
    /** Whole frames. */
    private string $queued = '';
    private bool $stalled = false;
    /** The writer waits in $work until there is something to write, and senders in $progress until some is written. */
    private readonly WaitQueue $work;
    private readonly WaitQueue $progress;

    /** @param resource $socket */
    public function __construct(
        private readonly Loop $loop,
        private readonly mixed $socket,
        private readonly int $limit,
    ) {
        stream_set_blocking($socket, false);
        stream_set_read_buffer($socket, 0);
        [$this->work, $this->progress] = [new WaitQueue(Loop::$core), new WaitQueue(Loop::$core)];
    }

    public static function frame(string $name, string $text): string
    {
        return pack('NN', strlen($name), strlen($text)) . $name . $text;
    }

    /** Never waits. */
    public function send(string $frames): void
    {
        if ($this->stalled && strlen($this->queued) > $this->limit) {
            $this->queued = self::LOST;
        }
        $this->queued .= $frames;
        if ($this->sending === '' && !$this->write()) {
            $this->work->wakeAll();
        }
    }

    public function awaitRoom(int $most = self::HIGH_WATER): void
    {
        while (!$this->stalled && (strlen($this->queued) + strlen($this->sending) - $this->offset) > $most) {
            $this->progress->wait(Wait::TOPIC, null);
        }
    }

    /**
     * Reads and writes until the peer closes.
     *
     * @param Closure(list<?array{string, string}>, string): void $receive takes the names and texts that have come, with
     *     null where some were lost, and their frames
     */
    public function run(Closure $receive): void
    {
        $writer = $this->loop->coroutines->go($this->writeOn(...));
        try {
            $buffer = '';
            while (true) {
                $this->loop->io->await($this->socket, Io::READABLE, null);
                $data = @fread($this->socket, self::PIECE);
                if ($data === false || $data === '' && feof($this->socket)) {
                    break;
                }
                $buffer .= $data;
                [$messages, $used] = self::decode($buffer);
                if ($used > 0) {
                    $receive($messages, substr($buffer, 0, $used));
                    $buffer = substr($buffer, $used);
                }
            }
        } finally {
            $this->stalled = true;
            $this->progress->wakeAll();
            $this->loop->cancel($writer);
        }
    }

    /** @return array{list<?array{string, string}>, int} and how many bytes they took */
    private static function decode(string $buffer): array
    {
        $messages = [];
        for ($at = 0; ($at + 8) <= strlen($buffer); $at += 8) {
            /** @var array{1: int, 2: int} $lengths */
            $lengths = unpack('N2', $buffer, $at);
            [1 => $name, 2 => $text] = $lengths;
            if ($name === 0xffff_ffff) {
                $messages[] = null;
                continue;
            }
            if (($at + 8 + $name + $text) > strlen($buffer)) {
                break;
            }
            $messages[] = [substr($buffer, $at + 8, $name), substr($buffer, $at + 8 + $name, $text)];
            $at += $name + $text;
        }
        return [$messages, $at];
    }

    private function writeOn(): void
    {
        while (true) {
            if ($this->write()) {
                $this->progress->wakeAll();
                $this->work->wait(Wait::TOPIC, null);
                continue;
            }
            $this->progress->wakeAll();
            try {
                $this->loop->io->await($this->socket, Io::WRITABLE, $this->stalled ? null : self::STALL);
                $this->stalled = false;
            } catch (TimeoutException) {
                $this->stalled = true;
            }
        }
    }

    /** Writes what the socket takes. True if that was all, or the peer has gone. */
    private function write(): bool
    {
        while (true) {
            if ($this->offset === strlen($this->sending)) {
                [$this->sending, $this->offset, $this->queued] = [$this->queued, 0, ''];
            }
            if ($this->sending === '') {
                return true;
            }
            $written = @fwrite($this->socket, substr($this->sending, $this->offset, self::PIECE));
            if ($written === 0) {
                return false;
            }
            $this->offset = $written === false ? strlen($this->sending) : $this->offset + $written;
        }
    }
}
