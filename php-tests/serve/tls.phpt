--TEST--
TLS with certificates as they are really saved, and a message for those that cannot work
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$app = 'return fn (Request $request) => $request->path === "/file" ? Response::file($request->query)
    : new Response($request->scheme() . " " . $request->protocol() . " " . strlen($request->body()));';
$directory = new_directory();
$authority = key_pair($directory, 'authority');
$middle = key_pair($directory, 'middle', '-newkey', 'ed25519', '-CA', "$authority.crt", '-CAkey', "$authority.key");
$rsa = key_pair($directory, 'rsa', '-newkey', 'rsa:2048', '-CA', "$middle.crt", '-CAkey', "$middle.key");
$ec = key_pair($directory, 'ec');
$old = fn (string $pair) => output_of(['openssl', 'pkey', '-traditional', '-in', "$pair.key"]);
$save = function (string $text) use ($directory) {
    file_put_contents($path = "$directory/" . md5($text), $text);
    return $path;
};
$chain = file_get_contents("$rsa.crt") . file_get_contents("$middle.crt");
output_of(['openssl', 'req', '-new', '-key', "$ec.key", '-subj', '/CN=127.0.0.1', '-out', "$ec.csr"]);
output_of(['openssl', 'x509', '-req', '-in', "$ec.csr", '-CA', "$authority.crt", '-CAkey', "$authority.key", '-out', "$ec.v1"]);
$versionOne = file_get_contents("$ec.v1");
$explicit = key_pair($directory, 'explicit', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1', '-pkeyopt', 'ec_param_enc:explicit');
file_put_contents("$directory/cut.crt", substr($chain, 0, -100));
$verified = fn (Served $server, string $trusted, string ...$options) => $server->curl('/', '--no-insecure', '--cacert', "$trusted.crt", ...$options);

foreach ([
    'a chain, PKCS#8' => [$authority, '--tls-cert', $save($chain), '--tls-key', "$rsa.key"],
    'one file with CRLF, PKCS#1' => [$authority, '--tls-cert', $save("\u{feff}" . str_replace("\n", "\r\n", $old($rsa) . $chain))],
    'joined with no newline' => [$authority, '--tls-cert', $save(rtrim(file_get_contents("$rsa.crt")) . rtrim(file_get_contents("$middle.crt")) . $old($rsa))],
    'each with a BOM, and indented' => [$authority, '--tls-cert', $save(preg_replace(['/-----BEGIN/', '/^/m'], ["\u{feff}\$0", '  '], $chain)), '--tls-key', "$rsa.key"],
    'X.509 version 1' => [$authority, '--tls-cert', $save($versionOne), '--tls-key', "$ec.key"],
    'EC' => [$ec, '--tls-cert', "$ec.crt", '--tls-key', $save($old($ec))],
] as $name => $flags) {
    $trusted = array_shift($flags);
    $server = new Served($app, ...$flags);
    say("$name: " . $verified($server, $trusted) . ', ' . $verified($server, $trusted, '--http1.1', '--tls-max', '1.2') . $server->stop());
}

$locked = $save(output_of(['openssl', 'pkey', '-aes128', '-passout', 'pass:four', '-in', "$ec.key"]));
foreach ([["$ec.crt", "$authority.key"], ["$ec.crt", "$rsa.key"], ["$ec.key", "$ec.key"], ["$ec.crt", "$ec.crt"], ["$ec.crt", $locked], ["$ec.crt", "$ec.absent"], ["$explicit.crt", "$explicit.key"], ["$directory/cut.crt", "$rsa.key"]] as [$certificate, $key]) {
    $command = Program::command(COMMAND, 'serve', "$server->directory/app.php", '--listen', '0', '--tls-cert', $certificate, '--tls-key', $key);
    say(strtr(output_of($command), ["$directory/" => '', $locked => 'locked', "\n" => ' ']));
}

$server = new Served($app, '--tls-cert', "$ec.crt", '--tls-key', "$ec.key");
$long = $save(random_bytes(5_000_000));
foreach (['--http1.1', '--http2'] as $protocol) {
    say($server->curl('/', $protocol, '--data-binary', "@$long") . ' ' . json_encode($server->curl("/file?$long", $protocol) === file_get_contents($long)));
}
say('plain HTTP: ' . rtrim(reply($server->ask('/'))));

fwrite($client = stream_socket_client(str_replace('tcp:', 'tls:', $server->address), context: stream_context_create(['ssl' => ['verify_peer' => false, 'verify_peer_name' => false, 'alpn_protocols' => 'h2']])), "NO PREFACE AT ALL, THIS\r\n\r\n");
say('no preface: GOAWAY ' . bin2hex((string) http2_expect($client, 7)));

output_of(['openssl', 'req', '-x509', '-key', "$rsa.key", '-subj', '/CN=other', '-addext', 'subjectAltName=DNS:*.other.test', '-out', "$directory/other.crt"]);
$several = new Served($app, '--tls-cert', "$ec.crt", '--tls-key', "$ec.key", '--tls-cert', "$directory/other.crt", '--tls-key', "$rsa.key");
say(implode(', ', array_map(function (string $name) use ($several) {
    $context = stream_context_create(['ssl' => ['verify_peer' => false, 'verify_peer_name' => false, 'peer_name' => $name, 'capture_peer_cert' => true]]);
    stream_socket_client(str_replace('tcp:', 'tls:', $several->address), context: $context);
    return "$name gets " . openssl_x509_parse(stream_context_get_options($context)['ssl']['peer_certificate'])['subject']['CN'];
}, ['localhost', 'WWW.other.test', 'unknown.test'])) . $several->stop());

$both = new Served($app, '--listen', '0', '--listen', 'http://127.0.0.1:0', '--tls-cert', "$ec.crt", '--tls-key', "$ec.key");
say($both->curl('/') . ', ' . output_of(['curl', '-s', '--noproxy', '*', $both->program->expect('Listening on (\S+)')]) . $both->stop());

// As systemd passes two sockets.
[[$plain], [$secure]] = [listen(), listen()];
$command = Program::command(COMMAND, 'serve', "$server->directory/app.php", '--workers', '1', '--tls-cert', "$ec.crt", '--tls-key', "$ec.key");
$process = proc_open(['sh', '-c', 'LISTEN_PID=$$ LISTEN_FDS=2 LISTEN_FDNAMES=http:app.socket exec "$@"', 'sh', ...$command], [1 => ['pipe', 'w'], 3 => $plain, 4 => $secure], $pipes);
say(implode(', ', array_map(fn () => output_of(['curl', '-sk', '--noproxy', '*', substr(trim(fgets($pipes[1])), strlen('Listening on '))]), [3, 4])));
proc_terminate($process);
proc_close($process);

// A reload reads them again, and one that would not work leaves the old in use.
copy("$authority.crt", "$ec.crt");
$server->program->signal(SIGHUP);
$server->program->expect('does not match');
$server->program->expect('(?i)reload');
say($server->curl('/'));
copy("$authority.key", "$ec.key");
$server->program->signal(SIGHUP);
wait_until(fn () => $verified($server, $authority) === 'https HTTP/2.0 0');
$server->stop();
?>
--EXPECT--
a chain, PKCS#8: https HTTP/2.0 0, https HTTP/1.1 0
one file with CRLF, PKCS#1: https HTTP/2.0 0, https HTTP/1.1 0
joined with no newline: https HTTP/2.0 0, https HTTP/1.1 0
each with a BOM, and indented: https HTTP/2.0 0, https HTTP/1.1 0
X.509 version 1: https HTTP/2.0 0, https HTTP/1.1 0
EC: https HTTP/2.0 0, https HTTP/1.1 0
phasync: The key in authority.key does not match the first certificate in ec.crt (exit code 1)
phasync: The key in rsa.key does not match the first certificate in ec.crt (exit code 1)
phasync: ec.key holds no certificate in PEM form (exit code 1)
phasync: ec.crt holds no key in PEM form (exit code 1)
phasync: The key in locked has a passphrase. Remove it with `openssl pkey` (exit code 1)
phasync: Cannot read ec.absent: No such file or directory (os error 2) (exit code 1)
phasync: The key in explicit.key spells out its curve, which clients refuse. Convert it with `openssl ec -param_enc named_curve -in explicit.key -out new.key`, and get a certificate for the new file (exit code 1)
phasync: A certificate in cut.crt is damaged or cut short (exit code 1)
https HTTP/1.1 5000000 true
https HTTP/2.0 5000000 true
plain HTTP: 400 This port speaks HTTPS (last)
no preface: GOAWAY 0000000000000001
localhost gets ec, WWW.other.test gets other, unknown.test gets ec
https HTTP/2.0 0, http HTTP/1.1 0
http HTTP/1.1 0, https HTTP/2.0 0
https HTTP/2.0 0
