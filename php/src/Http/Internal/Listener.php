<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

/**
 * A listening socket, made before the workers so that it outlasts each of them.
 *
 * @internal
 */
final class Listener
{
    /** The kernel lowers it to net.core.somaxconn. */
    private const BACKLOG = 65_535;

    /**
     * @param resource $socket
     * @param ?string $file a Unix socket's path, if it is ours to delete
     */
    private function __construct(
        public readonly mixed $socket,
        /** `HOST:PORT` or `unix:PATH`. */
        public readonly string $address,
        private ?string $file = null,
        /** It speaks no TLS, though the server may have a certificate. */
        public readonly bool $isPlain = false,
        /** @var ?resource If it is the workers' queue of connections, the end into which a stuck one passes its own. */
        public readonly mixed $entrance = null,
    ) {
        stream_set_blocking($socket, false);
        \phasync\ext\close_on_exec($socket); // Or a program that a handler starts could keep the port.
    }

    /**
     * With no address, the sockets that systemd has passed, or else the usual ones.
     *
     * @param list<string> $addresses
     * @param list<string> $usual
     * @return list<self>
     */
    public static function openAll(array $addresses, array $usual = ['8080']): array
    {
        $passed = getenv('LISTEN_PID') === (string) getmypid() ? (int) getenv('LISTEN_FDS') : 0;
        if ($addresses === [] && $passed > 0) {
            $names = array_slice(explode(':', (string) getenv('LISTEN_FDNAMES')), 0, $passed);
            array_map(putenv(...), ['LISTEN_PID', 'LISTEN_FDS', 'LISTEN_FDNAMES']);
            return array_map(self::inherit(...), range(3, 2 + $passed), $names);
        }
        return array_map(self::open(...), $addresses === [] ? $usual : $addresses);
    }

    /** Makes the queue from which a free worker takes the connections of a stuck one, as if they were new. */
    public static function queue(): self
    {
        $ends = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_DGRAM, 0);
        if ($ends === false) {
            throw new \RuntimeException('Cannot make a socket for the workers. See the open-file limit');
        }
        \phasync\ext\close_on_exec($ends[1]);
        return new self($ends[0], 'unix:', entrance: $ends[1]);
    }

    /** @mago-expect lint:no-boolean-flag-parameter */
    public function url(bool $hasTls): string
    {
        return match (true) {
            str_starts_with($this->address, 'unix:') => $this->address,
            $hasTls && !$this->isPlain => "https://{$this->address}",
            default => "http://{$this->address}",
        };
    }

    public function close(): void
    {
        if (is_resource($this->socket)) {
            fclose($this->socket);
        }
    }

    /** For the process that opened it. */
    public function remove(): void
    {
        if ($this->file !== null) {
            @unlink($this->file);
            $this->file = null;
        }
        $this->close();
    }

    private static function open(string $address): self
    {
        $parts = [];
        if (preg_match('~^(?:unix:(?://)?|(?=\.{0,2}/))(.+)$~sD', $address, $parts) === 1) {
            return self::unix($parts[1]);
        }
        $form = '~^(?:(?:tcp|https?)://)?(?:(\[[^]]+]|[^:/]*)(:))?(\d{1,5})/?$~iD';
        if (preg_match($form, trim($address), $parts) !== 1 || (int) $parts[3] > 65_535) {
            throw new \ValueError("--listen takes HOST:PORT, PORT, :PORT, [::1]:PORT or unix:PATH, not \"{$address}\"");
        }
        [, $host, $colon, $port] = $parts;
        $host = match (true) {
            $colon === '' => '127.0.0.1',
            $host === '' || $host === '*' => @stream_socket_server('udp://[::]:0', flags: STREAM_SERVER_BIND)
                ? '[::]'
                : '0.0.0.0',
            default => $host,
        };
        // `[::]` by itself leaves IPv4 to a `0.0.0.0` beside it.
        $socket = self::bind("tcp://{$host}:{$port}", "{$host}:{$port}", ['ipv6_v6only' => $parts[1] === '[::]']);
        $isPlain = stripos(trim($address), 'http://') === 0;
        return new self($socket, (string) stream_socket_get_name($socket, false), isPlain: $isPlain);
    }

    private static function unix(string $path): self
    {
        if (strlen($path) > 107) {
            throw new \ValueError("The path of a Unix socket is 107 bytes at most, and {$path} is longer");
        }
        // A server that was killed leaves its socket behind.
        $code = 0;
        if (
            @filetype($path) === 'socket'
            && @stream_socket_client("unix://{$path}", $code) === false
            && $code === 111
        ) {
            unlink($path);
        }
        if (file_exists($path)) {
            throw new \RuntimeException(
                "Cannot listen on {$path}: it is in use. Stop what uses it, or pick another with --listen",
            );
        }
        $socket = self::bind("unix://{$path}", $path, []);
        // A proxy runs as another user. The directory's permissions say who may connect.
        chmod($path, 0o666);
        return new self($socket, "unix:{$path}", (string) realpath($path));
    }

    private static function inherit(int $descriptor, ?string $label): self
    {
        $socket = @fopen("php://fd/{$descriptor}", 'r+');
        $name = $socket === false ? false : stream_socket_get_name($socket, false);
        if ($socket === false || $name === false || stream_socket_get_name($socket, true) !== false) {
            throw new \RuntimeException(
                "Descriptor {$descriptor} from systemd is no listening socket. Use ListenStream and Accept=no",
            );
        }
        return new self(
            $socket,
            preg_match('~^[^/\0].*:\d+$~D', $name) === 1 ? $name : 'unix:' . strtr($name, "\0", '@'),
            isPlain: $label === 'http',
        );
    }

    /**
     * @param array<string, bool> $options
     * @return resource
     */
    private static function bind(string $uri, string $shown, array $options): mixed
    {
        $context = stream_context_create(['socket' => ['backlog' => self::BACKLOG] + $options]);
        $code = 0;
        $why = '';
        $socket = @stream_socket_server($uri, $code, $why, STREAM_SERVER_BIND | STREAM_SERVER_LISTEN, $context);
        if ($socket !== false) {
            return $socket;
        }
        throw new \RuntimeException(
            "Cannot listen on {$shown}: " . match ($why) {
                'Address already in use'
                    => 'the port is already in use. Stop what uses it, or pick another with --listen',
                'Permission denied'
                    => 'permission denied. A port below 1024 needs root, CAP_NET_BIND_SERVICE or a socket from systemd',
                '' => 'check that its directory exists and can be written',
                default => (string) $why,
            },
        );
    }
}
