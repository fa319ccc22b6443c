--TEST--
Data that OpenSSL has decrypted and PHP has not read wakes the next wait
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

$key = openssl_pkey_new(['private_key_type' => OPENSSL_KEYTYPE_EC, 'curve_name' => 'prime256v1']);
openssl_x509_export(openssl_csr_sign(openssl_csr_new(['commonName' => 'localhost'], $key), null, $key, 1), $certificate);
openssl_pkey_export($key, $private);
$pem = tmpfile();
fwrite($pem, $certificate . $private);
$path = stream_get_meta_data($pem)['uri'];

function handshake($stream, int $method): void
{
    stream_set_blocking($stream, false);
    while (stream_socket_enable_crypto($stream, true, $method) === 0) {
        phasync::readable($stream);
    }
}

phasync::run(function () use ($path) {
    [$listener, $address] = listen();
    $context = stream_context_create(['ssl' => ['cafile' => $path, 'peer_name' => 'localhost']]);
    $client = stream_socket_client("tcp://$address", context: $context);
    $server = stream_socket_accept($listener);
    stream_context_set_option($server, 'ssl', 'local_cert', $path);
    phasync::run(function () use ($client, $server) {
        phasync::go(handshake(...), [$client, STREAM_CRYPTO_METHOD_TLS_CLIENT]);
        handshake($server, STREAM_CRYPTO_METHOD_TLS_SERVER);
    });

    // One record. Unbuffered, PHP takes from it only what each fread() asks for.
    stream_set_read_buffer($client, 0);
    fwrite($server, 'onetwo');
    do {
        $first = fread(phasync::readable($client), 3);
    } while ($first === '');
    echo $first, ' ', stream_get_meta_data($client)['unread_bytes'], "\n";
    echo fread(phasync::readable($client), 3), "\n";
    show_error(fn() => phasync::readable($client, 0.001));
}, timeout: 20);
?>
--EXPECTF--
one 0
two
phasync\TimeoutException: Timed out waiting for a stream at %stls.php:%d
