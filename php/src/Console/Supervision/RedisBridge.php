<?php

declare(strict_types=1);

namespace phasync\Console\Supervision;

use Closure;
use phasync\CancelledException;
use phasync\Http\Internal\Text;
use phasync\Internal\Loop;
use phasync\Internal\Topics\Link;
use phasync\Internal\Topics\Registry;

/**
 * Carries this machine's messages to Redis, and those of other machines back. While Redis is away they stay on their machine.
 *
 * A topic is the channel `PREFIX:NAME`. What is published here goes to `PREFIX@ORIGIN:NAME`, so that its echo can be told.
 *
 * @internal
 */
final class RedisBridge
{
    private const RETRY = 0.25;

    /** Messages that have arrived together are passed on in writes of about this many bytes. */
    private const BATCH = 65_536;

    private readonly string $address;
    /** @var list<string> */
    private readonly array $credentials;
    private readonly string $prefix;
    private readonly string $origin;
    /** @var ?array{RedisConnection, RedisConnection} for publishing, and for the subscription */
    private ?array $connections = null;

    /**
     * Checks the URL, and does not connect.
     *
     * @param Closure(string): void $log
     */
    public function __construct(
        #[\SensitiveParameter]
        string $url,
        private readonly Closure $log,
    ) {
        $parts = parse_url($url);
        $transport = ['redis' => 'tcp', 'rediss' => 'tls'][$parts['scheme'] ?? ''] ?? null;
        if ($transport === null || !isset($parts['host'])) {
            throw new \ValueError(
                '--topics takes redis://[[USER]:PASSWORD@]HOST[:PORT][?prefix=NAME], or the same with rediss',
            );
        }
        $query = [];
        parse_str($parts['query'] ?? '', $query);
        $this->address = "{$transport}://{$parts['host']}:" . ($parts['port'] ?? 6379);
        $this->credentials = array_map(
            rawurldecode(...),
            array_values(array_diff([$parts['user'] ?? '', $parts['pass'] ?? ''], [''])),
        );
        $this->prefix = is_string($query['prefix'] ?? null) ? $query['prefix'] : 'phasync';
        $this->origin = '@' . bin2hex(random_bytes(6));
    }

    public function connect(): void
    {
        try {
            $subscriber = new RedisConnection($this->address, $this->credentials);
            $this->subscribe($subscriber);
            $this->connections = [new RedisConnection($this->address, $this->credentials), $subscriber];
        } catch (CancelledException $cancelled) {
            throw $cancelled;
        } catch (\RuntimeException $error) {
            throw new \RuntimeException("Cannot use Redis at {$this->address} for --topics: {$error->getMessage()}");
        }
    }

    /** After connect(), and until it is cancelled. */
    public function run(Loop $loop): void
    {
        $pair = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
        [$near, $far] = $pair === false ? throw new \RuntimeException('Cannot make a socket pair for --topics') : $pair;
        $link = new Link($loop, $far, Registry::of($loop)->limit);
        $loop->run(function () use ($loop, $link, $near): never {
            $loop->coroutines->go(Registry::of($loop)->join(...), [$near]);
            $loop->coroutines->go($link->run(...), [$this->publish(...)]);
            $this->keepListening($loop, $link);
        });
    }

    /** An ACL admits a pattern only if it has that very text, or `*`. */
    private function subscribe(RedisConnection $subscriber): void
    {
        $start = addcslashes($this->prefix, '*?[]\\');
        try {
            $subscriber->send(RedisConnection::command('PSUBSCRIBE', "{$start}[:@]*"));
            $subscriber->next();
        } catch (\RuntimeException $error) {
            if (!str_starts_with($error->getMessage(), 'NOPERM')) {
                throw $error;
            }
            $subscriber->send(RedisConnection::command('PSUBSCRIBE', "{$start}*"));
            $subscriber->next();
        }
    }

    private function keepListening(Loop $loop, Link $link): never
    {
        while (true) {
            try {
                if ($this->connections === null) {
                    $loop->sleep(self::RETRY);
                    $this->connect();
                    ($this->log)("Redis at {$this->address} is back");
                }
                $loop->run($this->listen(...), [$loop, $link]);
            } catch (CancelledException $cancelled) {
                throw $cancelled;
            } catch (\RuntimeException $error) {
                if ($this->connections !== null) {
                    ($this->log)(
                        "Topics stay on this machine until Redis at {$this->address} is back: {$error->getMessage()}",
                    );
                    array_map(static fn(RedisConnection $connection) => $connection->close(), $this->connections);
                    $this->connections = null;
                }
            }
        }
    }

    /** @param list<?array{string, string}> $messages */
    private function publish(array $messages): void
    {
        $commands = '';
        foreach (array_filter($messages) as [$name, $text]) {
            $commands .= RedisConnection::command('PUBLISH', "{$this->prefix}{$this->origin}:{$name}", $text);
        }
        $publisher = $this->connections[0] ?? null;
        try {
            $publisher?->send($commands);
        } catch (\RuntimeException) {
            $publisher?->close(); // Its reader then reports it.
        }
    }

    private function listen(Loop $loop, Link $link): void
    {
        [$publisher, $subscriber] = $this->connections ?? throw new \LogicException('Not connected');
        $loop->coroutines->go(static function () use ($publisher): never {
            while (true) {
                $publisher->next();
            }
        });
        while (true) {
            $frames = '';
            try {
                do {
                    $frames .= $this->frameOf($subscriber->next());
                } while ($subscriber->hasUnread() && \strlen($frames) < self::BATCH);
            } finally {
                $link->send($frames);
            }
            $link->awaitRoom();
        }
    }

    /** Returns '' unless the reply is another machine's message. */
    private function frameOf(mixed $reply): string
    {
        if (!\is_array($reply) || $reply[0] !== 'pmessage') {
            return '';
        }
        [$origin, $name] = Text::split(\substr((string) $reply[2], \strlen($this->prefix)), ':');
        // A longer prefix is another application's.
        $isWanted = $origin === '' ? $reply[2] !== $this->prefix : $origin[0] === '@' && $origin !== $this->origin;
        return $isWanted ? Link::frame($name, (string) $reply[3]) : '';
    }
}
