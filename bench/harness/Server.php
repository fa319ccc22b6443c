<?php

declare(strict_types=1);

namespace bench;

/** An HTTP server on loopback, and the ways to measure it. */
final class Server
{
    public readonly string $url;
    public readonly string $address;
    public readonly Process $process;

    public function __construct(array $command)
    {
        $this->process = new Process($command);
        $this->url = $this->process->readAfter('Listening on ');
        $this->address = explode('://', $this->url)[1];
    }

    /** On a core that wrk does not use. */
    public static function pinned(array $command): self
    {
        return new self(['taskset', '-c', Machine::outerCores()[0], ...$command]);
    }

    /** Server CPU time for each request, with the throughput and the 99th percentile of latency. */
    public function cost(int $connections, float $seconds): array
    {
        $wrk = $this->connect($connections);
        $before = $this->process->cpu();
        // wrk sends on every connection before it reads a reply.
        $load = $this->load($wrk, max($seconds, $connections / 10_000));
        return [
            'ns' => ($this->process->cpu() - $before) / $load['sent'],
            'rate' => $load['rate'],
            'p99' => $load['p99'],
        ];
    }

    /** The same for each of so many requests from h2load. */
    public function costUnderH2load(int $requests, string ...$options): array
    {
        return $this->costOfPath('/', 14, $requests, ...$options);
    }

    /** The same for a path whose reply has $bytes, or a number of them in a range. */
    public function costOfPath(string $path, int|array $bytes, int $requests, string ...$options): array
    {
        $command = ['taskset', '-c', Machine::outerCores()[1], 'h2load', "-n{$requests}", ...$options];
        $before = $this->process->cpu();
        $seen = Load::ofH2load(function (string $log) use ($command, $path, $bytes, $requests): void {
            $report = (new Process([...$command, $log, $this->url . $path]))->finish();
            $each = preg_match('/\((\d+)\) data/', $report, $match) === 1 ? $match[1] / $requests : -1;
            if (
                !str_contains($report, "status codes: {$requests} 2xx")
                || $each < min((array) $bytes)
                || $each > max((array) $bytes)
            ) {
                throw new \RuntimeException("Wrong replies: {$report}");
            }
        });
        $this->process->waitUntilIdle();
        return ['ns' => ($this->process->cpu() - $before) / $requests, ...$seen];
    }

    /** By a kernel counter: strace would slow the server so much that it never had to wait. */
    public function systemCalls(int $connections, float $seconds): array
    {
        $wrk = $this->connect($connections);
        $counter = ['perf', 'stat', '-x,', '--log-fd', '1', '-e', 'raw_syscalls:sys_enter'];
        $perf = new Process([...$counter, '-p', $this->process->id, 'sh', '-c', 'echo Counting; cat']);
        $perf->readAfter('Counting');
        $sent = $this->load($wrk, $seconds)['sent'];
        $calls = (int) $perf->finish() ?: throw new \RuntimeException('perf counted nothing');
        return ['calls' => $calls / $sent];
    }

    /** Requests a second. */
    public function throughput(int $connections, float $seconds): float
    {
        $this->checkReplies(1);
        return $this->load($this->startWrk($connections), $seconds)['rate'];
    }

    /** Wake-ups in one second of rest, after some work. */
    public function wakeUps(): array
    {
        $this->checkReplies(10);
        usleep(200_000);
        $before = $this->process->sleeps();
        sleep(1);
        return ['wake-ups' => $this->process->sleeps() - $before];
    }

    /** Also warms the server up. */
    private function checkReplies(int $count): void
    {
        $trusting = stream_context_create(['ssl' => ['verify_peer' => false, 'verify_peer_name' => false]]);
        $client = stream_socket_client(strtr($this->url, ['http:' => 'tcp:', 'https:' => 'tls:']), context: $trusting);
        for ($i = 0; $i < $count; ++$i) {
            fwrite($client, "GET / HTTP/1.1\r\nHost: bench\r\n\r\n");
            $reply = (string) fread($client, 8192);
            if (!str_starts_with($reply, 'HTTP/1.1 200 ') || !str_ends_with($reply, "\r\n\r\nHello, world!\n")) {
                throw new \RuntimeException("Wrong reply: {$reply}");
            }
        }
    }

    private function startWrk(int $connections): Process
    {
        $options = ['-t1', "-c{$connections}", '-d2m', '--timeout', '10s', '-s', __DIR__ . '/wrk.lua'];
        $wrk = new Process(['taskset', '-c', Machine::outerCores()[1], 'wrk', ...$options, "{$this->url}/"]);
        $wrk->readAfter('Connected');
        return $wrk;
    }

    /** Returns a wrk whose connections are all accepted, and which has sent nothing yet. */
    private function connect(int $connections): Process
    {
        if (posix_getrlimit()['soft openfiles'] < ($connections + 100)) {
            throw new \RuntimeException("The hard limit of open files is too low for {$connections} connections");
        }
        $this->checkReplies(2000);
        $this->process->waitUntilIdle();
        $wanted = $this->process->descriptors() + $connections;
        $wrk = $this->startWrk($connections);
        $this->process->waitUntil(fn() => $this->process->descriptors() >= $wanted, 'accept every connection');
        $this->process->waitUntilIdle();
        return $wrk;
    }

    private function load(Process $wrk, float $seconds): array
    {
        $start = hrtime(true);
        $wrk->writeLine();
        usleep((int) (max($seconds, 0.2) * 1e6));
        $wrk->signal(SIGINT);
        $load = json_decode($wrk->readAfter('Figures:'), associative: true);
        $load['rate'] = (1e9 * $load['answered']) / (hrtime(true) - $start);
        if ($load['errors'] > 0 || $load['answered'] === 0) {
            throw new \RuntimeException("wrk saw {$load['errors']} errors and {$load['answered']} replies");
        }
        $this->process->waitUntilIdle(); // It answers what is still under way.
        return $load;
    }
}
