<?php

declare(strict_types=1);

$this->addAccounts();
$root = self::copy('/usr/share/phpmyadmin');
$paths = "{$root}/libraries/vendor_config.php";
file_put_contents($paths, strtr(file_get_contents($paths), [
    '/etc/phpmyadmin' => $root,
    '/var/lib/phpmyadmin/tmp' => $this->data,
]));
put_file("{$root}/config.inc.php", <<<'PHP'
    $cfg['blowfish_secret'] = str_repeat('k', 32);
    $cfg['Servers'][1] = ['host' => '127.0.0.1', 'port' => getenv('PHASYNC_MYSQL_PORT')];
    $cfg['SessionSavePath'] = getenv('APP_DATA');
    $cfg['VersionCheck'] = false;
    $cfg['SendErrorReports'] = 'never';
    PHP);
return $root;
