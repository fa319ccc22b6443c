<?php

declare(strict_types=1);

require_once __DIR__ . '/pages.php';

/** nginx and PHP-FPM on a document root, with the settings that Served gives, and without the extension. */
final class Fpm
{
    public readonly string $url;
    public readonly Program $fpm;
    public readonly string $socket;
    public readonly Program $nginx;

    public function __construct(string $root, int $workers = 20, array $settings = ['display_errors=1', 'log_errors=0'])
    {
        $folder = new_directory();
        $probe = stream_socket_server('tcp://127.0.0.1:0');
        $address = stream_socket_get_name($probe, false);
        fclose($probe);
        $pool = "listen={$folder}/socket\nlisten.mode=0666\nlisten.backlog=4096\npm=static\npm.max_children={$workers}\nclear_env=no";
        file_put_contents("{$folder}/fpm.conf", "[global]\nerror_log=/dev/null\n[pool]\n{$pool}\n");
        $user = posix_geteuid() === 0 ? 'user root;' : '';
        $temporary = implode(' ', array_map(static fn($kind) => "{$kind}_temp_path {$folder};", [
            'client_body',
            'fastcgi',
            'proxy',
            'scgi',
            'uwsgi',
        ]));
        file_put_contents("{$folder}/nginx.conf", <<<CONF
            daemon off; master_process off; pid {$folder}/pid; error_log /dev/null; {$user}
            events { worker_connections 4096; }
            http {
                access_log off; {$temporary} include /etc/nginx/mime.types; client_max_body_size 32m; absolute_redirect off;
                server {
                    listen {$address} backlog=4096; server_name localhost; root {$root}; index index.php index.html;
                    location / { try_files \$uri \$uri/ /index.php\$is_args\$args; }
                    location ~ \.php(/|$) {
                        fastcgi_split_path_info ^(.+?\.php)(/.*)$;
                        include /etc/nginx/fastcgi.conf;
                        fastcgi_param PATH_INFO \$fastcgi_path_info if_not_empty;
                        fastcgi_buffer_size 32k; fastcgi_buffers 8 32k; fastcgi_ignore_client_abort on;
                        fastcgi_pass unix:{$folder}/socket;
                    }
                }
            }
            CONF);
        $settings = array_map(
            static fn($setting) => "-d{$setting}",
            [...$settings, 'memory_limit=128M', 'opcache.file_update_protection=0'],
        );
        $binary = '/usr/sbin/php-fpm' . PHP_MAJOR_VERSION . '.' . PHP_MINOR_VERSION;
        $this->fpm = new Program([
            $binary,
            '-FR',
            '-y',
            "{$folder}/fpm.conf",
            '-c',
            (string) php_ini_loaded_file(),
            ...$settings,
        ]);
        $this->nginx = new Program(['/usr/sbin/nginx', '-e', '/dev/null', '-c', "{$folder}/nginx.conf"]);
        foreach (["unix://{$folder}/socket", "tcp://{$address}"] as $listener) {
            wait_until(static fn() => @stream_socket_client($listener) !== false);
        }
        $this->socket = "{$folder}/socket";
        $this->url = "http://{$address}";
    }

    public function __destruct()
    {
        foreach ([$this->nginx, $this->fpm] as $program) {
            $program->signal(SIGTERM);
            $program->finish();
        }
    }
}

/** A reply as text, without the headers that are the server's own. $varying are patterns for what differs by chance. */
function comparable(array $reply, array $varying = []): string
{
    $lines = preg_grep(
        '/^(Date|Server|Connection|Transfer-Encoding|Content-Length|Vary: Accept-Encoding$)/i',
        $reply[1],
        PREG_GREP_INVERT,
    );
    $lines = array_map(static fn($line) => preg_replace_callback(
        '/^[^:]+/',
        static fn($name) => strtolower($name[0]),
        $line,
    ), $lines);
    // Only those of one name have an order.
    usort($lines, static fn($a, $b) => strstr($a, ':', true) <=> strstr($b, ':', true));
    return preg_replace($varying, '*', "{$reply[0]}\n" . implode("\n", $lines) . "\n\n{$reply[2]}");
}

/** Prints each pair of replies that differ, and returns how many agree. */
function compare_replies(array $theirs, array $ours, array $varying = []): int
{
    $count = 0;
    foreach ($theirs as $key => $reply) {
        [$expected, $got] = [comparable($reply, $varying), comparable($ours[$key], $varying)];
        $from = max(0, strspn($expected ^ $got, "\0") - 100);
        $count += (int) ($expected === $got);
        echo
            $expected === $got
                ? ''
                : "=== {$key}: PHP-FPM\n"
                    . substr($expected, $from, 300)
                    . "\n--- phasync\n"
                    . substr($got, $from, 300)
                    . "\n"
        ;
    }
    return $count;
}
