<?php

declare(strict_types=1);

require_once __DIR__ . '/pages.php';

/** An ACME authority on loopback, which the servers that start from now on trust. It issues for `localhost`. */
final class Pebble
{
    public readonly string $url;
    /** Where it looks for the answer to a challenge, in the place of port 80. */
    public readonly int $plainPort;
    private readonly string $management;
    private readonly string $folder;
    private readonly Program $program;

    /** @param int $lifetime that of a certificate, in seconds */
    public function __construct(int $lifetime = 86_400)
    {
        $this->folder = new_directory();
        $authority = key_pair($this->folder, 'authority');
        $own = key_pair(
            $this->folder,
            'own',
            '-newkey',
            'rsa:2048',
            '-CA',
            "{$authority}.crt",
            '-CAkey',
            "{$authority}.key",
            '-addext',
            'basicConstraints=CA:FALSE',
        );
        [$address, $this->management, $plain] = array_column([listen(), listen(), listen()], 1);
        $this->plainPort = (int) explode(':', $plain)[1];
        $this->url = "https://{$address}/dir";
        file_put_contents("{$this->folder}/config.json", json_encode(['pebble' => [
            'listenAddress' => $address,
            'managementListenAddress' => $this->management,
            'certificate' => "{$own}.crt",
            'privateKey' => "{$own}.key",
            'httpPort' => $this->plainPort,
            'tlsPort' => $this->plainPort,
            'certificateValidityPeriod' => $lifetime,
        ]]));
        $settings = ['PEBBLE_VA_NOSLEEP=1', 'PEBBLE_WFE_NONCEREJECT=0'];
        $this->program = new Program(['env', ...$settings, 'pebble', '-config', "{$this->folder}/config.json"]);
        foreach ([$address, $this->management] as $listener) {
            wait_until(static fn() => @stream_socket_client("tcp://{$listener}") !== false);
        }
        array_map(putenv(...), ["SSL_CERT_FILE={$authority}.crt", 'SSL_CERT_DIR', 'NO_PROXY=*', 'no_proxy=*']);
    }

    /** Those of `phasync serve` that get a certificate from it. */
    public function flags(string $state): array
    {
        $listen = ['--listen', '127.0.0.1:0', '--listen', "http://127.0.0.1:{$this->plainPort}"];
        return [...$listen, '--domain', 'localhost', '--acme-directory', $this->url, '--state', $state];
    }

    /** Returns the path of the certificate that its chains end in. */
    public function root(): string
    {
        $reply = fetch("https://{$this->management}", '/roots/0', [CURLOPT_CAINFO => "{$this->folder}/authority.crt"]);
        file_put_contents($path = "{$this->folder}/root.crt", $reply[2]);
        return $path;
    }

    public function stop(): void
    {
        $this->program->signal(SIGTERM);
        $this->program->finish();
    }
}
