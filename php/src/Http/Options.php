<?php

declare(strict_types=1);

namespace phasync\Http;

use phasync\Console\Flag;

/**
 * A server's settings: the flags of `phasync serve`, as named arguments. A time of 0 means no limit.
 * The limits are those of each worker.
 */
final class Options
{
    /**
     * @param string|list<string> $listen
     * @param string|list<string>|null $tlsCert
     * @param string|list<string>|null $tlsKey
     * @param string|list<string> $domain
     * @param string|list<string> $sendfile
     * @param string|list<string> $followLink
     * @param string|list<string> $site
     * @param string|list<string> $trustedProxy
     *
     * @param string|list<string> $job
     * @mago-expect lint:excessive-parameter-list
     */
    public function __construct(
        #[Flag(
            'ADDRESS',
            'HOST:PORT, PORT, :PORT for every interface, or unix:PATH. With http:// in front it has no TLS. May be repeated',
            default: '127.0.0.1:8080',
        )]
        public readonly string|array $listen = [],
        #[Flag(
            Flag::NUMBER,
            'Processes that serve. With 0 this one does, and nothing reloads',
            0,
            1024,
            'one for each core',
        )]
        public readonly int $workers = 0,
        #[Flag('FILE', 'A certificate and its chain, in PEM. May be repeated, for other names')]
        public readonly string|array|null $tlsCert = null,
        #[Flag('FILE', 'The key of a certificate, in the same order', default: "the certificate's file")]
        public readonly string|array|null $tlsKey = null,
        #[Flag('DIR', 'Static files to serve before the handler is asked')]
        public readonly ?string $static = null,
        #[Flag('NAME', "A link of the application's own that may lead out of the document root. May be repeated")]
        public readonly string|array $followLink = [],
        #[Flag(Flag::SWITCH, "Reload when a source file in the application's directory changes")]
        public readonly bool $watch = false,
        #[Flag(Flag::SWITCH, 'Use gzip for text, where the client asks')]
        public readonly bool $compression = true,
        #[Flag(
            'NETWORK',
            'An address, a network or "unix", whose X-Forwarded-For and -Proto are believed. May be repeated',
        )]
        public readonly string|array $trustedProxy = [],
        #[Flag('URL', 'redis://[[USER]:PASSWORD@]HOST[:PORT], to carry topics between machines')]
        #[\SensitiveParameter]
        public readonly ?string $topics = null,
        #[Flag('FILE', 'Where to log each request; - is the standard output')]
        public readonly ?string $accessLog = null,
        #[Flag('FILE', 'Where to log errors', default: 'the standard error')]
        public readonly ?string $errorLog = null,
        #[Flag('FORMAT', 'text or json')]
        public readonly string $logFormat = 'text',
        #[Flag(Flag::SECONDS, 'For a place in the queue (503), and again for the handler (504)')]
        public readonly float $timeout = 30,
        #[Flag(Flag::SECONDS, "For the TLS handshake and a request's head (408)")]
        public readonly float $headerTimeout = 10,
        #[Flag(Flag::SECONDS, "For each 16K of a request's body (408)")]
        public readonly float $bodyTimeout = 30,
        #[Flag(Flag::SECONDS, 'For the client to take each 16K of a reply')]
        public readonly float $sendTimeout = 30,
        #[Flag(Flag::SECONDS, 'Between the requests of a connection')]
        public readonly float $idleTimeout = 75,
        #[Flag(
            Flag::SECONDS,
            'Of silence before a WebSocket is pinged or an event stream gets a comment; and for the pong',
        )]
        public readonly float $pingInterval = 20,
        #[Flag(Flag::SECONDS, 'For the requests in hand when a worker stops. 0 gives them none')]
        public readonly float $drain = 10,
        #[Flag(
            Flag::SECONDS,
            'That a worker may be stuck before it is replaced',
            default: 'the timeout and 3 more, or 60',
        )]
        public readonly ?float $watchdog = null,
        #[Flag(Flag::NUMBER, 'Requests after which a worker is replaced')]
        public readonly ?int $maxRequests = null,
        #[Flag(Flag::SIZE, "PHP's memory at which a worker is replaced", default: '80% of memory_limit')]
        public readonly ?int $maxMemory = null,
        #[Flag(
            Flag::NUMBER,
            'Open connections. More wait to be accepted',
            most: 1_000_000,
            default: '95% of the open-file limit, less 32',
        )]
        public readonly ?int $maxConnections = null,
        #[Flag(Flag::NUMBER, 'Requests that run at once. More wait in the queue', most: 1_000_000)]
        public readonly int $maxConcurrency = 10_000,
        #[Flag(Flag::NUMBER, 'Requests in the queue (503)', 0, 1_000_000)]
        public readonly int $maxQueue = 1000,
        #[Flag(Flag::NUMBER, 'WebSockets and event streams, which do not count as running (503)', 0, 1_000_000)]
        public readonly int $maxLongLived = 20_000,
        #[Flag(Flag::NUMBER, 'Requests at once on an HTTP/2 connection', most: 10_000)]
        public readonly int $maxStreams = 128,
        #[Flag(Flag::SIZE, "A request's path and query (414)")]
        public readonly int $maxTarget = 8 << 10,
        #[Flag(Flag::SIZE, "A request's whole head (431)", 256, 16 << 20, '32K, or four times --max-target')]
        public readonly ?int $maxHeaderSize = null,
        #[Flag(Flag::NUMBER, "A request's header lines (431)", most: 10_000)]
        public readonly int $maxHeaders = 100,
        #[Flag(Flag::SIZE, "A request's body (413)", 0, default: '32M, or post_max_size if that is more')]
        public readonly ?int $maxBody = null,
        #[Flag(Flag::SIZE, 'A WebSocket message (close code 1009)')]
        public readonly int $maxMessage = 4 << 20,
        #[Flag(
            Flag::SIZE,
            "How far a topic's subscriber may fall behind before it is dropped",
            default: '16M, or four times --max-message',
        )]
        public readonly ?int $maxBacklog = null,
        #[Flag(
            Flag::SIZE,
            'What is kept for slow clients in all. Past it, a long reply keeps its coroutine until it is sent',
            0,
        )]
        public readonly int $maxBuffered = 128 << 20,
        #[Flag(
            Flag::SIZE,
            'The same. Past it, the connections that hold the most are reset',
            1 << 20,
            default: '512M, or four times --max-buffered',
        )]
        public readonly ?int $maxBufferedHard = null,
        #[Flag(Flag::SIZE, "How much of a request's body arrives before its handler starts", 0)]
        public readonly int $bodyBuffer = 64 << 10,
        #[Flag('ADDRESS', 'Where to serve statistics for Prometheus, with no TLS and no password')]
        public readonly ?string $metrics = null,
        #[Flag(
            'DIR',
            'For the sockets of phasync top and phasync dump, or off',
            default: 'phasync-UID in the temporary directory',
        )]
        public readonly ?string $control = null,
        #[Flag(
            'KIND',
            "Where a directory's scripts run: isolate in the workers, or process in a pool of processes",
            default: 'isolate, unless an extension needs process',
        )]
        public readonly ?string $isolation = null,
        #[Flag('HOST=DIR', 'Another document root for that Host. May be repeated')]
        public readonly string|array $site = [],
        #[Flag('NAME[:GROUP]', 'Whom the workers run as. Ports, keys and logs are opened first')]
        public readonly ?string $user = null,
        #[Flag(Flag::NUMBER, 'Processes of the pool, and so pages that run at once, with --isolation=process')]
        public readonly int $maxProcesses = 16,
        #[Flag('NAME', 'Get and renew a certificate for it, and listen on ports 443 and 80. May be repeated')]
        public readonly string|array $domain = [],
        #[Flag('URL', 'The authority that --domain asks', default: "Let's Encrypt")]
        public readonly string $acmeDirectory = 'https://acme-v02.api.letsencrypt.org/directory',
        #[Flag('ADDRESS', 'Where the authority of --domain can write to you')]
        public readonly ?string $acmeEmail = null,
        #[Flag('DIR', 'Where --domain keeps its keys', default: '/var/lib/phasync, or ~/.local/state/phasync')]
        public readonly ?string $state = null,
        #[Flag('PATH', 'Answers 200 while a worker can take a request, and else 503')]
        public readonly ?string $health = null,
        #[Flag('DIR', 'X-Sendfile and X-Accel-Redirect may name files under it. May be repeated')]
        public readonly string|array $sendfile = [],
        #[Flag("'SCRIPT ARGS'", 'A script to keep running beside the workers, as by phasync run. May be repeated')]
        public readonly string|array $job = [],
        #[Flag(Flag::SWITCH, 'Boot a known framework once, and roll it back after each request')]
        public readonly bool $keepBoot = true,
    ) {
        foreach (Flag::allOf(self::class) as $name => [$flag, $parameter]) {
            $flag->check($name, get_object_vars($this)[$parameter->name]);
        }
        $fault = match (true) {
            $logFormat !== 'text' && $logFormat !== 'json' => "--log-format is text or json, not \"{$logFormat}\"",
            !in_array($isolation, [null, 'isolate', 'process'], true)
                => "--isolation is isolate or process, not \"{$isolation}\"",
            \count((array) ($tlsKey ?? [])) > \count((array) ($tlsCert ?? [])) => '--tls-key needs --tls-cert',
            !$this->hasTls() && preg_grep('~^\s*https://~i', (array) $listen) !== []
                => '--listen https://... needs --tls-cert',
            stripos($acmeDirectory, 'https://') !== 0
                => "--acme-directory takes an https URL, not \"{$acmeDirectory}\"",
            $health !== null && preg_match('~^/[^?#\s]*$~D', $health) !== 1
                => "--health takes a path such as /healthz, not \"{$health}\"",
            $workers === 0 && ($watch || $maxRequests !== null || $maxMemory !== null)
                => '--watch, --max-requests and --max-memory replace workers, so --workers must be 1 or more',
            $workers === 0 && ($user !== null || $domain !== [])
                => '--user and --domain need a supervisor, so --workers must be 1 or more',
            $workers === 0 && $job !== [] => '--job needs a supervisor, so --workers must be 1 or more',
            $metrics !== null && !$this->hasControl()
                => '--metrics asks the workers through their sockets, so --control cannot be off',
            default => null,
        };
        if ($fault !== null) {
            throw new \ValueError($fault);
        }
    }

    /** @internal */
    public function hasTls(): bool
    {
        return ($this->tlsCert ?? []) !== [] || $this->domain !== [];
    }

    /**
     * The limits that follow from others unless they are given.
     *
     * @internal
     * @return array{maxBody: int, maxHeaderSize: int, maxBacklog: int, maxBufferedHard: int}
     */
    public function derivedLimits(): array
    {
        $form = @ini_parse_quantity((string) ini_get('post_max_size'));
        $fourTimes = static fn(int $size): int => 4 * min($size, PHP_INT_MAX >> 2);
        return [
            'maxBody' => $this->maxBody ?? ($form > 0 ? max(32 << 20, $form) : PHP_INT_MAX),
            'maxHeaderSize' => $this->maxHeaderSize ?? min(16 << 20, max(32 << 10, $fourTimes($this->maxTarget))),
            'maxBacklog' => $this->maxBacklog ?? max(16 << 20, $fourTimes($this->maxMessage)),
            'maxBufferedHard' => $this->maxBufferedHard ?? max(512 << 20, $fourTimes($this->maxBuffered)),
        ];
    }

    /** @internal */
    public function hasControl(): bool
    {
        return (
            $this->control === null
            || filter_var($this->control, FILTER_VALIDATE_BOOL, FILTER_NULL_ON_FAILURE) !== false
        );
    }
}
