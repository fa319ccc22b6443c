--TEST--
--domain gets a certificate from Pebble, renews it under load in the same workers, and keeps it for the next start
--FILE--
<?php
require __DIR__ . '/../support/Pebble.php';

$pebble = new Pebble(lifetime: 6);
$state = new_directory() . '/state';
$root = site([
    'index.php' => 'echo $_SERVER["REQUEST_SCHEME"], " ", json_encode(@file_get_contents($_GET["read"] ?? __DIR__ . "/absent") === false);',
    'descriptors.php' => 'foreach (range(3, 40) as $fd) foreach (["php://fd/$fd", "/proc/self/fd/$fd"] as $path) str_contains((string) @readlink("/proc/self/fd/$fd"), "memfd") && print @file_get_contents($path, length: 100_000);',
]);
$user = unprivileged();
$start = fn (string ...$flags) => new Served($root, ...$pebble->flags($state), ...['--workers', '2', '--user', $user], ...$flags);
$server = $start('--acme-email', 'admin@example.test');
$server->program->expect('Got a certificate for localhost');
$workers = $server->workers();

// Each request has a handshake of its own. A slow machine could see these short lives end, so servers/wordpress-https.phpt checks the chain.
$options = [CURLOPT_SSL_VERIFYPEER => false, CURLOPT_CERTINFO => true, CURLOPT_RETURNTRANSFER => true, CURLOPT_PROXY => ''];
$visit = function (Served $server, string $query = '') use ($options) {
    curl_setopt_array($curl = curl_init(str_replace('127.0.0.1', 'localhost', $server->url) . "/?$query"), $options);
    return [curl_exec($curl) ?: curl_error($curl), curl_getinfo($curl, CURLINFO_CERTINFO)[0]['Serial Number'] ?? ''];
};
$files = glob("$state/acme/*/*");
say(implode(' ', array_map(fn ($path) => basename($path) . ':' . decoct(fileperms($path) & 0o777), [$state, "$state/acme/format", ...$files])));
say('pages cannot read the key: ' . json_encode($visit($server, "read=$files[1]")[0] === (posix_geteuid() === 0 ? 'https true' : 'https false')));
say('nor by a descriptor: ' . json_encode(posix_geteuid() !== 0 || !str_contains($server->curl('/descriptors.php'), 'PRIVATE KEY')));
[$replies, $serials] = [[], []];
wait_until(function () use ($visit, $server, &$replies, &$serials) {
    [$replies[], $serial] = $visit($server);
    $serials[$serial] = true;
    return count($serials) > 1;
});
say(json_encode(array_unique($replies)) . ', the same workers: ' . json_encode(count(array_intersect($workers, $server->workers())) >= 2));
$server->program->expect('Got a certificate for localhost');

$plain = "http://127.0.0.1:$pebble->plainPort";
foreach ([[], [CURLOPT_POSTFIELDS => 'a']] as $post) {
    [$status, $lines] = fetch($plain, '/a?b', $post);
    say("$status " . preg_replace('/:\d+/', ':PORT', implode(preg_grep('/^Location/', $lines))));
}
$server->stop();

say('with the authority away');
$pebble->stop();
$stored = hexdec(substr(openssl_x509_parse(file_get_contents($files[1]))['serialNumberHex'], -8));
$server = $start();
$context = stream_context_create(['ssl' => ['verify_peer' => false, 'verify_peer_name' => false, 'capture_peer_cert' => true]]);
stream_socket_client(str_replace('tcp:', 'tls:', $server->address), context: $context);
say(json_encode(hexdec(substr(openssl_x509_parse(stream_context_get_options($context)['ssl']['peer_certificate'])['serialNumberHex'], -8)) === $stored));
say(preg_replace('/:\d+/', ':PORT', $server->program->expect('(Cannot get .* s):.*refused')));
$server->stop();

say('with port 80 closed');
$pebble = new Pebble();
$server = new Served($root, '--listen', '127.0.0.1:0', '--domain', 'https://LocalHost/', '--acme-directory', $pebble->url, '--state', $state);
say($server->program->expect('Cannot get .*(Does the name.*)'));
$server->stop();

file_put_contents("$state/acme/format", "2\n");
foreach ([[], ['--domain', '*.localhost'], ['--state', "$root/state"]] as $flags) {
    say(strtr(output_of(Program::command(COMMAND, 'serve', $root, ...$pebble->flags($state), ...$flags)), [$state => 'STATE', $root => 'ROOT', "\n" => ' ']));
}
?>
--EXPECT--
state:700 format:600 account.json:600 localhost.pem:600
pages cannot read the key: true
nor by a descriptor: true
["https true"], the same workers: true
301 Location: https://localhost:PORT/a?b
308 Location: https://localhost:PORT/a?b
with the authority away
true
Cannot get a certificate for localhost from https://127.0.0.1:PORT/dir, and will try again in 120 s
with port 80 closed
Does the name lead to this server, and is port 80 open?
phasync: STATE/acme has format 2, and this release of phasync reads only 1 (exit code 1)
phasync: --domain takes a name such as example.com, in ASCII and with no wildcard or port, not "*.localhost" (exit code 2)
phasync: --state ROOT/state would put private keys under the document root ROOT (exit code 2)
