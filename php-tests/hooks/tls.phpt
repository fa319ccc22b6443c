--TEST--
TLS parks in the handshake and in transfers, and honours its options
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

[$localhost, $other, $client] = [certificate('localhost'), certificate('other.test'), certificate('client')];
$trusting = ['cafile' => $localhost, 'peer_name' => 'localhost'];

function connect(string $address, array $options)
{
    return stream_socket_client("tls://$address", context: stream_context_create(['ssl' => $options]));
}

/** OpenSSL's own words differ between its versions. */
function handshake(string $name, array $serverOptions, array $clientOptions): void
{
    compare($name, function () use ($serverOptions, $clientOptions) {
        [$server, $address] = listen_tls($serverOptions + ['capture_peer_cert' => true]);
        meanwhile(function () use ($server) {
            if ($peer = @stream_socket_accept($server)) {
                $shown = stream_context_get_options($peer)['ssl']['peer_certificate'] ?? null;
                @fwrite($peer, 'hello ' . ($shown ? openssl_x509_parse($shown)['subject']['CN'] : 'stranger'));
            }
        });
        $first = null;
        set_error_handler(function ($level, $message) use (&$first) {
            $first ??= preg_match('/certificate verify failed|did not match expected CN/', $message, $found) ? $found[0] : null;
        });
        $stream = connect($address, $clientOptions);
        $result = $stream ? (string) stream_get_contents($stream) : $first;
        restore_error_handler();
        return $result;
    });
}

handshake('a trusted server', ['local_cert' => $localhost], $trusting);
handshake('an unknown issuer', ['local_cert' => $localhost], ['peer_name' => 'localhost']);
handshake('another name', ['local_cert' => $localhost], ['peer_name' => 'other.test'] + $trusting);
handshake('SNI', ['local_cert' => $localhost, 'SNI_server_certs' => ['other.test' => $other]], ['cafile' => $other, 'peer_name' => 'other.test']);
$demanding = ['local_cert' => $localhost, 'verify_peer' => true, 'verify_peer_name' => false, 'cafile' => $client];
handshake('a client certificate', $demanding, ['local_cert' => $client] + $trusting);
handshake('a wrong client certificate', $demanding, ['local_cert' => $other] + $trusting);

compare('stream_socket_enable_crypto and a megabyte each way', function () use ($localhost, $trusting) {
    [$server, $address] = listen_tls(['local_cert' => $localhost]);
    $stream = stream_socket_client("tcp://$address", context: stream_context_create(['ssl' => $trusting]));
    $data = random_bytes(1 << 20);
    meanwhile(fn () => fwrite($peer = stream_socket_accept($server), stream_get_contents($peer, 1 << 20)));
    return [
        stream_socket_enable_crypto($stream, true, STREAM_CRYPTO_METHOD_TLS_CLIENT),
        fwrite($stream, $data),
        stream_get_contents($stream, 1 << 20) === $data,
    ];
});
compare('a read that times out', function () use ($localhost, $trusting) {
    [$server, $address] = listen_tls(['local_cert' => $localhost]);
    meanwhile(fn () => fgets(stream_socket_accept($server)));
    $stream = connect($address, $trusting);
    stream_set_timeout($stream, 0, 20_000);
    return [fgets($stream), stream_get_meta_data($stream)['timed_out']];
});
compare('https://', function () use ($localhost, $trusting) {
    [$server, $address] = listen_tls(['local_cert' => $localhost]);
    meanwhile(fn () => serve_http($server, fn ($path) => $path));
    return file_get_contents("https://$address/secret", context: stream_context_create(['ssl' => $trusting]));
});

$pair = fn () => phasync::run(function () use ($localhost, $trusting) {
    [$server, $address] = listen_tls(['local_cert' => $localhost]);
    $far = phasync::go(fn () => stream_socket_accept($server));
    return [connect($address, $trusting), phasync::await($far)];
});

[$near, $far] = $pair();
disturb('a reader beside a writer', fn () => [fgets($near), stream_get_meta_data($near)['blocked']], function () use ($near, $far) {
    echo json_encode(['blocked' => stream_get_meta_data($near)['blocked'], 'eof' => feof($near)]), "\n";
    phasync::go(fn () => fwrite($far, strlen(stream_get_contents($far, 8 << 20)) . "\n"));
    fwrite($near, str_repeat('x', 8 << 20));
});

disturb('a cancelled read', fn () => fgets($near), phasync::cancel(...));
disturb('the next read', fn () => [fgets($near), stream_get_meta_data($near)['timed_out']], fn () => fwrite($far, "usable\n"));
disturb('closed under a read', fn () => fgets($near), fn () => fclose($near));
var_dump(fgets($far));

[$near, $far] = $pair();
disturb('a cancelled write', fn () => fwrite($near, str_repeat('x', 16 << 20)), phasync::cancel(...));
var_dump((bool) @fwrite($near, 'half a record has left, so nothing can follow'));

[$server, $address] = listen();
disturb('a cancelled handshake', fn () => connect($address, $trusting), function ($caller) use ($server) {
    fread($peer = stream_socket_accept($server), 1);
    phasync::cancel($caller);
    phasync::await($caller);
});
?>
--EXPECT--
a trusted server parks: "hello stranger"
an unknown issuer parks: "certificate verify failed"
another name parks: "did not match expected CN"
SNI parks: "hello stranger"
a client certificate parks: "hello client"
a wrong client certificate parks: ""
stream_socket_enable_crypto and a megabyte each way parks: [true,1048576,true]
a read that times out parks: [false,true]
https:// parks: "/secret"
{"blocked":true,"eof":false}
a reader beside a writer: ["8388608\n",true]
a cancelled read: phasync\CancelledException: The coroutine was cancelled
the next read: ["usable\n",false]
closed under a read: Error: fgets(): the stream or socket was closed by another coroutine while this call waited
bool(false)
a cancelled write: phasync\CancelledException: The coroutine was cancelled
bool(false)
a cancelled handshake: phasync\CancelledException: The coroutine was cancelled
