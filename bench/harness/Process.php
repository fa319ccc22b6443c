<?php

declare(strict_types=1);

namespace bench;

/** A child process, which ends with this object at the latest. */
final class Process
{
    private const PATIENCE_SECONDS = 120;

    public readonly int $id;
    /** @var resource */
    private mixed $handle;
    /** @var resource */
    private mixed $errors;
    private array $pipes = [];

    public function __construct(array $command)
    {
        $this->errors = tmpfile();
        $this->handle = proc_open($command, [['pipe', 'r'], ['pipe', 'w'], $this->errors], $this->pipes);
        $this->id = proc_get_status($this->handle)['pid'];
    }

    public function __destruct()
    {
        if (\is_resource($this->handle)) {
            array_map(fclose(...), array_filter($this->pipes, \is_resource(...)));
            // A supervisor needs the chance to end its workers.
            foreach ([SIGTERM, SIGKILL] as $signal) {
                $this->signal($signal);
                for ($waited = 0; $waited < 1000 && proc_get_status($this->handle)['running']; ++$waited) {
                    usleep(10_000);
                }
            }
        }
    }

    public function signal(int $signal): void
    {
        if (proc_get_status($this->handle)['running']) {
            proc_terminate($this->handle, $signal);
        }
    }

    public function writeLine(string $text = ''): void
    {
        @fwrite($this->pipes[0], "{$text}\n"); // If it has ended, the next read says why.
    }

    /** Skips to the next line of output that holds $marker, and returns what follows that. */
    public function readAfter(string $marker): string
    {
        while (($line = $this->readLine()) !== null) {
            if (str_contains($line, $marker)) {
                return trim(explode($marker, $line, 2)[1]);
            }
        }
        throw $this->failure('ended early');
    }

    /** Closes its input, and returns the rest of its output once it has ended well. */
    public function finish(): string
    {
        fclose($this->pipes[0]);
        $output = '';
        while (($line = $this->readLine()) !== null) {
            $output .= $line;
        }
        $status = proc_close($this->handle);
        return $status === 0 ? $output : throw $this->failure("ended with status {$status}");
    }

    /** User and kernel time of all threads, in nanoseconds. */
    public function cpu(): float
    {
        $fields = explode(' ', strrchr(file_get_contents("/proc/{$this->id}/stat"), ')'));
        // That counts in steps of 10 ms. The scheduler is exact, but forgets the threads that have ended.
        $of = static fn(string $file): int => (int) @file_get_contents($file);
        $exact = array_sum(array_map($of, glob("/proc/{$this->id}/task/*/schedstat")));
        return max(((int) $fields[12] + (int) $fields[13]) * 1e7, $exact);
    }

    /** How often its threads have gone to sleep. */
    public function sleeps(): int
    {
        $of = static fn(string $file): int => (int) explode("\nvoluntary_ctxt_switches:", file_get_contents($file))[1];
        return array_sum(array_map($of, glob("/proc/{$this->id}/task/*/status")));
    }

    public function resident(): int
    {
        return 1024 * (int) explode('VmRSS:', file_get_contents("/proc/{$this->id}/status"))[1];
    }

    public function descriptors(): int
    {
        return \count(scandir("/proc/{$this->id}/fd", SCANDIR_SORT_NONE)) - 2;
    }

    public function waitUntil(\Closure $condition, string $what): void
    {
        for ($deadline = time() + self::PATIENCE_SECONDS; !$condition(); usleep(10_000)) {
            if (time() > $deadline || !proc_get_status($this->handle)['running']) {
                throw $this->failure("did not {$what}");
            }
        }
    }

    public function waitUntilIdle(): void
    {
        $this->waitUntil(
            function (): bool {
                $before = $this->cpu();
                usleep(50_000);
                return ($this->cpu() - $before) < 2e6; // Some runtimes have timers that never rest.
            },
            'come to rest',
        );
    }

    private function readLine(): ?string
    {
        [$readable, $none] = [[$this->pipes[1]], null];
        if (stream_select($readable, $none, $none, self::PATIENCE_SECONDS) === 0) {
            throw $this->failure('hangs');
        }
        return fgets($this->pipes[1]) ?: null;
    }

    private function failure(string $what): \RuntimeException
    {
        rewind($this->errors);
        return new \RuntimeException(trim("A process {$what}. " . stream_get_contents($this->errors, 2000)));
    }
}
