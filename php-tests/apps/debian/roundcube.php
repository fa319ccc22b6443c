<?php

declare(strict_types=1);

$this->query('source /usr/share/roundcube/SQL/mysql.initial.sql');
putenv('ROUNDCUBE_CONFIG_DIR=' . ($settings = new_directory()));
copy('/etc/roundcube/defaults.inc.php', "{$settings}/defaults.inc.php");
copy('/etc/roundcube/mimetypes.php', "{$settings}/mimetypes.php");
put_file("{$settings}/config.inc.php", <<<'PHP'
    $config['db_dsnw'] = 'mysql://test@127.0.0.1:' . getenv('PHASYNC_MYSQL_PORT') . '/' . getenv('APP_DATABASE');
    $config['imap_host'] = '127.0.0.1:' . getenv('APP_IMAP_PORT');
    $config['temp_dir'] = $config['log_dir'] = getenv('APP_DATA');
    $config['des_key'] = str_repeat('k', 24);
    $config['mail_domain'] = 'localhost.test';
    $config['enable_spellcheck'] = false;
    PHP);
return '/var/lib/roundcube/public_html';
