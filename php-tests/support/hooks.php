<?php

declare(strict_types=1);

require_once __DIR__ . '/setup.php';
require_once __DIR__ . '/Trial.php';

/** What $fn returns or throws, and its warnings, as one line without port numbers. */
function outcome(Closure $fn): string
{
    $notes = [];
    set_error_handler(static function (int $level, string $message) use (&$notes): bool {
        if ((error_reporting() & $level) !== 0) {
            $notes[] = " [{$message}]";
        }
        return true;
    });
    try {
        $result = json_encode($fn(), JSON_UNESCAPED_SLASHES | JSON_INVALID_UTF8_SUBSTITUTE | JSON_THROW_ON_ERROR);
    } catch (Throwable $error) {
        $result = $error::class . ': ' . $error->getMessage();
    } finally {
        restore_error_handler();
    }
    return preg_replace(
        ['/(127\.0\.0\.1|localhost|port)([: ])\d+/', '/\s+/'],
        ['$1$2N', ' '],
        $result . implode('', $notes),
    );
}

/**
 * Runs $case outside run() and then inside, and prints its outcome, which must be the same both times.
 * Also prints whether other coroutines ran between its call of meanwhile() and its end.
 */
function compare(string $name, Closure $case): void
{
    $trial = new Trial(hooked: false);
    $native = outcome($case);
    if ($trial->child !== null) {
        while (!phasync\ext\try_kill($trial->child)) {
            usleep(1000);
        }
        $status = 0;
        pcntl_waitpid($trial->child, $status);
    }

    $trial = new Trial(hooked: true);
    $hooked = phasync::run(static function () use ($case, $trial): string {
        $outcome = outcome($case);
        $trial->ended = true;
        phasync::cancel($trial->witness ?? throw new LogicException("It did not call meanwhile(): {$outcome}"));
        return $outcome;
    });
    echo $name, $trial->parked ? ' parks: ' : ' does not park: ', $hooked, "\n";
    if ($hooked !== $native) {
        echo "  BUT NATIVELY: {$native}\n";
    }
}

/** Has $peer run beside the rest of a compare() case: in a child process, and then in a coroutine. */
function meanwhile(?Closure $peer = null): void
{
    $trial = Trial::$now;
    if ($trial->hooked) {
        $trial->witness = phasync::go(static function () use ($trial, $peer): void {
            phasync::sleep();
            $trial->parked = !$trial->ended;
            $peer?->__invoke();
        });
    } elseif ($peer !== null && ($trial->child = pcntl_fork()) === 0) {
        try {
            $peer();
            sleep(60);
        } finally {
            posix_kill(posix_getpid(), SIGKILL); // Its destructors would end the parent's connections.
        }
    }
}

/** Prints how $call ends when $disturb, which is given its coroutine, runs while it is parked. */
function disturb(string $name, Closure $call, Closure $disturb): void
{
    phasync::run(static function () use ($name, $call, $disturb): void {
        $caller = phasync::go(static function () use ($name, $call): void {
            try {
                $result = json_encode($call(), JSON_UNESCAPED_SLASHES);
            } catch (Throwable $error) {
                $result = $error::class . ': ' . $error->getMessage();
            }
            echo "{$name}: {$result}\n";
        });
        if ($caller->isTerminated()) {
            echo "  BUT IT DID NOT PARK\n";
        }
        $disturb($caller);
    });
}

/** Whether other coroutines run during $fn. */
function parks(Closure $fn): bool
{
    $parked = false;
    phasync::go(static function () use (&$parked): void {
        phasync::sleep();
        $parked = true;
    });
    $fn();
    return $parked;
}

/** A path in a folder that is removed when the test ends. */
function temporary_path(): string
{
    static $folder = null;
    static $count = 0;
    if ($folder === null) {
        $folder = sys_get_temp_dir() . '/phasync-' . bin2hex(random_bytes(6));
        mkdir($folder);
        register_shutdown_function(static function () use ($folder): void {
            array_map(unlink(...), glob("{$folder}/*"));
            rmdir($folder);
        });
    }
    return $folder . '/' . ++$count;
}

function fifo(): string
{
    $path = temporary_path();
    posix_mkfifo($path, 0o600);
    return $path;
}

/** A file with a new self-signed certificate for $name, and its key. */
function certificate(string $name): string
{
    $key = openssl_pkey_new(['private_key_type' => OPENSSL_KEYTYPE_EC, 'curve_name' => 'prime256v1']);
    $options = ['digest_alg' => 'sha256'];
    $signed = openssl_csr_sign(openssl_csr_new(['commonName' => $name], $key, $options), null, $key, 1, $options);
    [$public, $private, $path] = ['', '', temporary_path()];
    openssl_x509_export($signed, $public);
    openssl_pkey_export($key, $private);
    file_put_contents($path, $public . $private);
    return $path;
}

/** As listen(), for a server that makes a TLS handshake as it accepts. */
function listen_tls(array $options): array
{
    $server = stream_socket_server('tls://127.0.0.1:0', context: stream_context_create(['ssl' => $options]));
    return [$server, stream_socket_get_name($server, false)];
}

/** Answers one request after another with what $reply makes of its path and body: a body, or a whole response. */
function serve_http(mixed $server, Closure $reply): never
{
    while (true) {
        $client = @stream_socket_accept($server, 60);
        if ($client !== false) {
            answer_http($client, $reply);
        }
    }
}

function answer_http(mixed $client, Closure $reply): void
{
    $head = stream_get_line($client, 65_536, "\r\n\r\n");
    if ($head !== false) {
        $length = [];
        $body = preg_match('/Content-Length: (\d+)/i', $head, $length) === 1
            ? stream_get_contents($client, (int) $length[1])
            : '';
        $text = $reply(explode(' ', $head)[1], $body);
        $fields = "Connection: close\r\nContent-Length: " . strlen($text);
        @fwrite($client, str_starts_with($text, 'HTTP/') ? $text : "HTTP/1.1 200 OK\r\n{$fields}\r\n\r\n{$text}");
    }
    fclose($client);
}

/** Reads $count requests before it answers any, each with its path: clients that take turns never finish. */
function serve_together(mixed $server, int $count): void
{
    $arrived = phasync::waitGroup();
    $arrived->add($count);
    for ($left = $count; $left > 0; --$left) {
        phasync::go(answer_http(...), [
            stream_socket_accept($server, 60),
            static function (string $path) use ($arrived): string {
                $arrived->done();
                $arrived->await();
                return $path;
            },
        ]);
    }
}
