<?php

declare(strict_types=1);

require_once __DIR__ . '/http.php';

const COMMAND = __DIR__ . '/../../php/bin/phasync';

/** `phasync serve` on a free port of loopback, in a directory of its own. */
final class Served
{
    /** See unprivileged(). */
    public static string $command = COMMAND;

    public readonly string $directory;
    public readonly Program $program;
    /** Such as `http://127.0.0.1:40000`. */
    public readonly string $url;
    public readonly string $address;

    private static array $settings = [];

    /** @param string $code the application's file, or the name of one */
    public function __construct(string $code, string ...$flags)
    {
        $this->directory = new_directory();
        $this->write($code);
        $defaults = [...(in_array('--listen', $flags, true) ? [] : ['--listen', '127.0.0.1:0']), '--workers', '1'];
        $app = file_exists($code) ? $code : "{$this->directory}/app.php";
        // Or the command starts PHP again for it, which takes seconds under valgrind.
        $cache = under_valgrind() ? ['-dopcache.enable_cli=1'] : [];
        $this->program = new Program(Program::command(
            ...$cache,
            ...self::$settings,
            ...[self::$command, 'serve', $app],
            ...$defaults,
            ...$flags,
        ));
        $this->url = $this->program->expect('Listening on (\S+)');
        $this->address = preg_replace(['~^https?://~', '~^unix:~'], ['tcp://', 'unix://'], $this->url);
    }

    /** The same with more settings of PHP's, each as NAME=VALUE. */
    public static function with(array $settings, string $code, string ...$flags): self
    {
        self::$settings = array_map(static fn(string $setting): string => "-d{$setting}", $settings);
        try {
            return new self($code, ...$flags);
        } finally {
            self::$settings = [];
        }
    }

    public function write(string $code): void
    {
        $uses = 'use phasync\Http\{Event, Handler, Request, RequestException, Response, WebSocket}; use phasync\Topic;';
        file_put_contents("{$this->directory}/app.new", "<?php {$uses} {$code}");
        rename("{$this->directory}/app.new", "{$this->directory}/app.php");
    }

    /** A new connection, on which $bytes have been sent. */
    public function send(string $bytes): mixed
    {
        $connection = connect($this->address);
        @fwrite($connection, $bytes);
        return $connection;
    }

    public function ask(string $target): mixed
    {
        return ask(connect($this->address), $target);
    }

    public function get(string $target): string
    {
        return reply($this->ask($target));
    }

    /** All that comes back until the server closes, without the Date lines, and with `|` for each CRLF. */
    public function raw(string $bytes): string
    {
        return wire($this->send($bytes));
    }

    public function curl(string $target, string ...$options): string
    {
        return output_of(['curl', '-sk', '--noproxy', '*', '-m', '60', ...$options, $this->url . $target]);
    }

    /** Runs asynchronous Python, with `websockets` imported and the server's address in `url`. */
    public function python(string $code): string
    {
        $start = "import asyncio, ssl, websockets\nurl = 'ws" . substr($this->url, 4) . "'\nasync def main():\n";
        $program = $start . preg_replace('/^/m', '    ', $code) . "\nasyncio.run(asyncio.wait_for(main(), 60))";
        return output_of(['/usr/bin/python3', '-c', $program]);
    }

    public function workers(): array
    {
        return array_values(array_filter(children_of($this->program->id), is_running(...)));
    }

    /** Stops it, and returns the lines that it has printed and that no expect() has read. */
    public function stop(): string
    {
        $this->program->said = '';
        $this->program->signal(SIGTERM);
        $status = $this->program->finish();
        return $this->program->said . ($status === 0 ? '' : "exit code {$status}\n");
    }
}

/** Returns the user to give to `--user`, who is not root, and has Served run a copy of the library that anyone can read. */
function unprivileged(): string
{
    output_of(['cp', '-r', __DIR__ . '/../../php', $copy = new_directory()]);
    output_of(['chmod', '-R', 'a+rX', $copy]);
    Served::$command = "{$copy}/php/bin/phasync";
    return posix_geteuid() === 0 ? 'nobody' : posix_getpwuid(posix_geteuid())['name'];
}

/** It is removed when the test ends. */
function new_directory(): string
{
    $path = realpath(sys_get_temp_dir()) . '/phasync-test-' . bin2hex(random_bytes(6));
    mkdir($path);
    register_shutdown_function(static fn() => exec('rm -rf ' . escapeshellarg($path)));
    return $path;
}

/** With its errors, and its exit code unless that is 0. */
function output_of(array $command): string
{
    $program = new Program($command);
    $status = $program->finish();
    return $program->said . ($status === 0 ? '' : "(exit code {$status})");
}

function wire(mixed $connection): string
{
    $text = preg_replace('/^Date: .*\n/m', '', (string) @stream_get_contents($connection));
    return strtr($text, ["\r\n" => '|']) . (feof($connection) ? '' : ' (still open)');
}

function resident_megabytes(int $process): float
{
    return (int) explode('RssAnon:', file_get_contents("/proc/{$process}/status"))[1] / 1024;
}

/** Makes NAME.crt for localhost and NAME.key, and returns the path of NAME. */
function key_pair(string $directory, string $name, string ...$options): string
{
    $options = $options ?: ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1'];
    $files = ['-keyout', "{$directory}/{$name}.key", '-out', "{$directory}/{$name}.crt"];
    $subject = ['-subj', "/CN={$name}", '-addext', 'subjectAltName=DNS:localhost,IP:127.0.0.1'];
    output_of(['openssl', 'req', '-x509', '-nodes', ...$options, ...$subject, ...$files]);
    return "{$directory}/{$name}";
}

/** A connection on which a WebSocket has been opened. */
function open_websocket(Served $server, string $path): mixed
{
    $socket = $server->send(
        "GET {$path} HTTP/1.1\r\nHost: test\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        . "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n",
    );
    $head = (string) stream_get_line($socket, 4096, "\r\n\r\n");
    return str_starts_with($head, 'HTTP/1.1 101 ') ? $socket : throw new RuntimeException("No WebSocket: {$head}");
}

function http2_frame(int $type, int $flags, int $stream, string $payload = ''): string
{
    return substr(pack('NCCN', strlen($payload), $type, $flags, $stream), 1) . $payload;
}

/** The preface, and a GET of each path. */
function http2_start(string ...$paths): string
{
    $bytes = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" . http2_frame(4, 0, 0);
    foreach ($paths as $index => $path) {
        $bytes .= http2_get((2 * $index) + 1, $path);
    }
    return $bytes;
}

function http2_get(int $stream, string $path, string $more = ''): string
{
    return http2_frame(1, 5, $stream, "\x82\x86\x01\x01a\x04" . chr(strlen($path)) . $path . $more);
}

/** Reads up to the next frame of a type, and returns its payload; null if the connection ends first. */
function http2_expect(mixed $connection, int $type): ?string
{
    while (strlen($head = (string) @stream_get_contents($connection, 9)) === 9) {
        $payload = (string) stream_get_contents($connection, unpack('N', "\0{$head}")[1]);
        if (ord($head[3]) === $type) {
            return $payload;
        }
    }
    return null;
}
