<?php

declare(strict_types=1);

namespace phasync\Console\Supervision;

use phasync;
use phasync\Console\ControlDirectory;
use phasync\Http\Internal\Listener;
use phasync\Internal\Io\Listener as Accepted;
use phasync\TimeoutException;

/**
 * Serves the workers' statistics in Prometheus's text format. It runs in the supervisor, which no request can hold up.
 *
 * @internal
 */
final class Metrics
{
    private const MAX_CLIENTS = 16;
    private const CLIENT_SECONDS = 10.0;
    private const WORKER_SECONDS = 2.0;

    /** By the part of a worker's answer, and its key there: the metric and its help. */
    private const NAMES = [
        'http' => [
            'requests' => ['http_requests_total', 'Requests that a handler has finished'],
            'connections' => ['http_connections', 'Open connections'],
            'running' => ['http_requests_running', 'Requests whose handler runs'],
            'queued' => ['http_requests_queued', 'Requests that wait for a place'],
            'long_lived' => ['http_long_lived', 'WebSockets and event streams'],
        ],
        'stats' => [
            'switches' => ['switches_total', 'Times that the loop has resumed a coroutine'],
            'preemptions' => ['preemptions_total', 'Times that a coroutine has used up its slice'],
            'lag_seconds' => ['loop_lag_seconds', 'The longest round of the last second or two'],
            'max_lag_seconds' => ['loop_max_lag_seconds', 'The longest round so far'],
            'idle_seconds' => ['loop_idle_seconds_total', 'Time in the poller with nothing to run'],
            'busy_seconds' => ['loop_busy_seconds_total', 'The rest of the time'],
            'blocked_seconds' => ['loop_blocked_seconds_total', 'Busy time that was not CPU time'],
            'cpu_seconds' => ['cpu_seconds_total', 'CPU time of the process'],
            'memory_bytes' => ['memory_bytes', 'Memory that PHP uses'],
        ],
        'pool' => [
            'size' => ['pool_size', 'The most items at once'],
            'idle' => ['pool_idle', 'Items that are free'],
            'lent' => ['pool_lent', 'Items that are lent'],
            'waiting' => ['pool_waiting', 'Borrowers that wait'],
            'loans' => ['pool_loans_total', 'Loans'],
            'made' => ['pool_made_total', 'Items made'],
            'discarded' => ['pool_discarded_total', 'Items dropped as unfit'],
            'expired' => ['pool_expired_total', 'Items dropped for their idle time or age'],
            'timeouts' => ['pool_timeouts_total', 'Borrowers that timed out'],
            'wait_seconds' => ['pool_wait_seconds_total', 'Time that borrowers have waited'],
        ],
    ];

    public readonly Listener $listener;
    private int $clients = 0;

    /** @var array<string, string> the lines of each metric */
    private array $families = [];

    public function __construct(
        string $address,
        private readonly ControlDirectory $directory,
    ) {
        try {
            $this->listener = Listener::openAll([$address])[0];
        } catch (\ValueError|\RuntimeException $error) {
            $message = str_replace('--listen', '--metrics', $error->getMessage());
            throw $error instanceof \ValueError ? new \ValueError($message) : new \RuntimeException($message);
        }
    }

    /** Until it is cancelled. */
    public function run(): void
    {
        phasync::scope(function (): void {
            // The socket may be closed between a wake-up and the turn that follows it.
            while (is_resource($socket = phasync::readable($this->listener->socket))) {
                $client = $this->clients < self::MAX_CLIENTS ? Accepted::accept($socket) : Accepted::Exhausted;
                if ($client === Accepted::Exhausted) {
                    phasync::sleep(0.05);
                } elseif ($client !== Accepted::Empty) {
                    phasync::go($this->serve(...), [$client]);
                }
                unset($client);
            }
        });
    }

    /** @param resource $client */
    private function serve(mixed $client): void
    {
        ++$this->clients;
        try {
            phasync::run($this->answer(...), [$client], self::CLIENT_SECONDS);
        } catch (TimeoutException) {
            return;
        } finally {
            --$this->clients;
        }
    }

    /** @param resource $client */
    private function answer(mixed $client): void
    {
        stream_set_blocking($client, true);
        $head = @stream_get_line($client, 16_384, "\r\n\r\n");
        if ($head === false) {
            return;
        }
        try {
            [$status, $body] = preg_match('~^(GET|HEAD) /(metrics/?)?[ ?]~', $head) === 1
                ? ['200 OK', $this->text()]
                : ['404 Not Found', "The metrics are at /metrics\n"];
        } catch (\RuntimeException $error) {
            [$status, $body] = ['500 Internal Server Error', "{$error->getMessage()}\n"];
        }
        $fields =
            "Content-Type: text/plain; version=0.0.4; charset=utf-8\r\nConnection: close\r\nContent-Length: "
            . \strlen($body);
        @fwrite($client, "HTTP/1.1 {$status}\r\n{$fields}\r\n\r\n" . (str_starts_with($head, 'HEAD') ? '' : $body));
    }

    private function text(): string
    {
        $workers = $this->directory->ask('stats', (int) getmypid(), self::WORKER_SECONDS);
        $this->families = [];
        foreach ($workers as ['process' => $process, 'answer' => $answer]) {
            $labels = "pid=\"{$process}\"";
            $this->add(['worker_up', 'Whether the worker has answered in time'], $labels, (int) ($answer !== null));
            /** @var ?array{http: array{replies: array{list<array{int, int}>, list<array{?float, int}>, float}, ...}, stats: array{coroutines: array<string, int>, pools: array<array-key, array<string, float>>, ...}} $answer */
            if ($answer === null) {
                continue;
            }
            $this->addAll(self::NAMES['http'], $labels, $answer['http']);
            [$statuses, $buckets, $seconds] = $answer['http']['replies'];
            $this->addReplies($labels, $statuses, $buckets, $seconds);
            $this->addAll(self::NAMES['stats'], $labels, $answer['stats']);
            foreach ($answer['stats']['coroutines'] as $state => $count) {
                $this->add(['coroutines', 'Coroutines and tasks'], "{$labels},state=\"{$state}\"", $count);
            }
            foreach ($answer['stats']['pools'] as $name => $pool) {
                $name = strtr((string) $name, ['\\' => '\\\\', '"' => '\"', "\n" => '\n']);
                $this->addAll(self::NAMES['pool'], "{$labels},pool=\"{$name}\"", $pool);
            }
        }
        return implode('', $this->families);
    }

    /**
     * @param list<array{int, int}> $statuses
     * @param list<array{?float, int}> $buckets see HttpServer::replyStats()
     */
    private function addReplies(string $labels, array $statuses, array $buckets, float $seconds): void
    {
        foreach ($statuses as [$status, $count]) {
            $this->add(['http_responses_total', 'Replies, static files too'], "{$labels},code=\"{$status}\"", $count);
        }
        $name = 'phasync_http_request_duration_seconds';
        $this->families[$name] ??= "# HELP {$name} From a request's head to the end of its reply.\n# TYPE {$name} histogram\n";
        $total = 0;
        foreach ($buckets as [$bound, $count]) {
            $total += $count;
            $this->families[$name] .= "{$name}_bucket{{$labels},le=\"" . ($bound ?? '+Inf') . "\"} {$total}\n";
        }
        $this->families[$name] .= "{$name}_sum{{$labels}} {$seconds}\n{$name}_count{{$labels}} {$total}\n";
    }

    /**
     * @param array<string, array{string, string}> $metrics
     * @param array<array-key, mixed> $values
     */
    private function addAll(array $metrics, string $labels, array $values): void
    {
        foreach ($metrics as $key => $metric) {
            $this->add($metric, $labels, $values[$key]);
        }
    }

    /** @param array{string, string} $metric */
    private function add(array $metric, string $labels, mixed $value): void
    {
        [$name, $help] = ["phasync_{$metric[0]}", $metric[1]];
        $type = str_ends_with($name, '_total') ? 'counter' : 'gauge';
        $this->families[$name] ??= "# HELP {$name} {$help}.\n# TYPE {$name} {$type}\n";
        $this->families[$name] .= "{$name}{{$labels}} " . (string) json_encode($value) . "\n";
    }
}
