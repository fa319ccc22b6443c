<?php

declare(strict_types=1);

namespace phasync\Console;

use Closure;
use phasync;
use phasync\ext\LoopCode;
use phasync\Http\Internal\ErrorLog;
use phasync\Http\Internal\Job;
use phasync\Http\Internal\Pages\Kept\Realms;
use phasync\Internal\Core\Stack;
use phasync\Internal\Inspect\Stats;
use phasync\Internal\Io\Listener as Accepted;
use phasync\Internal\Loop;
use phasync\Internal\Structure\Interruptions;
use phasync\Internal\Structure\Member;

/**
 * A serving process's socket for `phasync top`, `phasync dump` and the metrics. It takes a word, and answers in JSON.
 *
 * A coroutine answers, in a scope of its own. While a loop runs that cannot be preempted, the extension's check on that does.
 *
 * @internal
 */
#[LoopCode]
final class Control
{
    /** The seconds for which a client may be silent, or not read. */
    private const PATIENCE = 1;

    /** The seconds for which turns are timed after each look of `top`. */
    private const WATCH = 15.0;

    private const MAX_REQUESTS = 100;
    private const STALL_INTERVAL = 50_000_000;

    private int $nextLook = 0;
    private bool $isReporting = false;

    /** @param list<string> $urls */
    public function __construct(
        private readonly ControlDirectory $directory,
        private readonly int $server,
        private readonly int $worker,
        private readonly array $urls,
    ) {}

    /**
     * Answers until it is cancelled.
     *
     * @param Closure(): array<string, mixed> $counts those of the HTTP server
     */
    public function run(Closure $counts, ErrorLog $log): void
    {
        $path = "{$this->directory->path}/{$this->server}-" . (int) getmypid() . '-' . spl_object_id($this);
        $mask = umask(0o177);
        // Under its name only once it listens, since one that refuses a connection is taken for a leftover.
        $socket = @stream_socket_server("unix://{$path}~");
        umask($mask);
        if ($socket === false || !@rename("{$path}~", $path)) {
            $log->write("Cannot make {$path}, so phasync top and phasync dump will not see this process");
            return;
        }
        \phasync\ext\close_on_exec($socket);
        $loop = Loop::$current;
        $process = getmypid();
        $loop->driver->onStall[$path] = fn() => $this->answerInStall($socket, $counts);
        try {
            $loop->scope(function () use ($loop, $socket, $counts): never {
                /** @var Member $self */
                $self = $loop->running();
                $self->group->scope->name = 'phasync: control';
                while (true) {
                    $client = Accepted::accept(phasync::readable($socket));
                    if ($client === Accepted::Exhausted) {
                        phasync::sleep(0.1);
                    } elseif ($client !== Accepted::Empty) {
                        $this->answer($client, $counts);
                    }
                    unset($client);
                }
            });
        } finally {
            unset($loop->driver->onStall[$path]);
            if (getmypid() === $process) {
                @unlink($path);
            }
        }
    }

    /** @param Closure(): array<string, mixed> $counts */
    private function answerInStall(mixed $socket, Closure $counts): void
    {
        if (!$this->isReporting && (int) hrtime(true) >= $this->nextLook) {
            $client = Accepted::accept($socket);
            if ($client instanceof Accepted) {
                $this->nextLook = (int) hrtime(true) + self::STALL_INTERVAL;
            } else {
                $this->answer($client, $counts);
            }
        }
    }

    /**
     * @param resource $client
     * @param Closure(): array<string, mixed> $counts
     */
    private function answer(mixed $client, Closure $counts): void
    {
        // The application's handler must not hear of a client that has left.
        set_error_handler(static fn(): bool => true);
        try {
            stream_set_blocking($client, true);
            stream_set_timeout($client, self::PATIENCE);
            $question = rtrim((string) fgets($client, 16));
            $this->isReporting = true;
            $report = json_encode($this->report($question, $counts), JSON_INVALID_UTF8_SUBSTITUTE);
            $this->isReporting = false;
            fwrite($client, (string) $report);
        } finally {
            $this->isReporting = false;
            restore_error_handler();
        }
    }

    /**
     * @param Closure(): array<string, mixed> $counts
     * @return ?array<string, mixed>
     */
    private function report(string $question, Closure $counts): ?array
    {
        $loop = Loop::$current;
        $about = ['worker' => $this->worker, 'urls' => $this->urls, 'http' => $counts()];
        $about['boots'] = class_exists(Realms::class, false) ? array_values(Realms::$states) : [];
        return match ($question) {
            'dump' => $about + ['dump' => phasync::dump()],
            'tree' => $about + ['tree' => phasync::inspect()],
            'stats' => $about + ['stats' => Stats::ofLoop($loop)],
            'top' => $about
                + [
                    'stats' => Stats::ofLoop($loop),
                    'scopes' => Stats::ofScopes($loop, self::WATCH),
                    'requests' => self::requests($loop),
                    'time' => (int) hrtime(true) / 1e9,
                ],
            default => null,
        };
    }

    /** @return list<array<string, mixed>> those that use the CPU, and then the oldest */
    private static function requests(Loop $loop): array
    {
        $busy = $waiting = [];
        foreach (Member::under($loop->roots->active) as $member) {
            $job = $member->nested?->scope->name;
            if ($job instanceof Job && $job !== $member->group->scope->name && $member->nested !== null) {
                $focus = Interruptions::focus($member->nested);
                if ($focus !== null) {
                    if ($loop->tree->state($focus) === 'waiting') {
                        $waiting[] = [$job, $focus];
                    } else {
                        $busy[] = [$job, $focus];
                    }
                }
            }
        }
        $requests = [];
        foreach (\array_slice([...$busy, ...$waiting], 0, self::MAX_REQUESTS) as [$job, $focus]) {
            $entry = $loop->tree->entry($focus);
            $requests[] = [
                'name' => (string) $job,
                'seconds' => ((int) hrtime(true) - $job->since) / 1e9,
                'state' => $entry['waits_for'] === null ? $entry['state'] : "waiting for {$entry['waits_for']}",
                'frame' => Stack::applicationFrame($entry['stack']),
            ];
        }
        return $requests;
    }
}
