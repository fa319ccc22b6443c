<?php

declare(strict_types=1);

require_once __DIR__ . '/Fpm.php';

/** Apache on a document root, with `AllowOverride All`, and PHP-FPM for its scripts. */
final class Apache
{
    private const MODULES = 'mpm_event authz_core authz_host access_compat alias autoindex dir mime env setenvif headers expires rewrite proxy proxy_fcgi';

    public readonly string $url;
    private readonly Fpm $fpm;
    private readonly Program $apache;

    public function __construct(string $root)
    {
        $this->fpm = new Fpm($root, 2);
        $folder = new_directory();
        [$probe, $address] = listen();
        fclose($probe);
        $modules = preg_replace(
            '/(\w+) ?/',
            "LoadModule \$1_module /usr/lib/apache2/modules/mod_\$1.so\n",
            self::MODULES,
        );
        file_put_contents("{$folder}/apache.conf", <<<CONF
            {$modules}
            ServerName localhost
            Listen {$address}
            PidFile {$folder}/pid
            ErrorLog /dev/null
            User nobody
            Group nogroup
            TypesConfig /etc/mime.types
            DocumentRoot {$root}
            DirectoryIndex index.php index.html
            <Directory />
                AllowOverride None
            </Directory>
            <Directory {$root}>
                Options FollowSymLinks
                AllowOverride All
                CGIPassAuth On
            </Directory>
            <FilesMatch \\.php$>
                SetHandler "proxy:unix:{$this->fpm->socket}|fcgi://localhost"
            </FilesMatch>
            CONF);
        $this->apache = new Program(['/usr/sbin/apache2', '-X', '-d', $folder, '-f', "{$folder}/apache.conf"]);
        wait_until(static fn() => @stream_socket_client("tcp://{$address}") !== false);
        $this->url = "http://{$address}";
    }
}
