<?php

declare(strict_types=1);

$root = self::copy('/usr/share/dokuwiki');
// Debian's preload.php only moves the settings to /etc.
unlink("{$root}/inc/preload.php");
mkdir("{$root}/conf");
self::run('cp', ...glob('/etc/dokuwiki/{*.conf,dokuwiki.php,license.php,mediameta.php,manifest.json,plugins.php}', GLOB_BRACE), ...["{$root}/conf"]);
foreach (['attic', 'cache', 'index', 'locks', 'log', 'media', 'media_attic', 'media_meta', 'meta', 'tmp'] as $folder) {
    mkdir("{$this->data}/{$folder}");
}
put_file("{$this->data}/pages/start.txt", "====== Welcome ======\n\n" . str_repeat(
    "===== Part =====\n  * **Bold**, //italic// and [[other|a link]] :-)\n\n^ A ^ B ^\n| 1 | 2 |\n\n<code php>echo 1;</code>\n\n",
    5,
));
put_file("{$root}/conf/local.php", <<<'PHP'
    $conf = ['savedir' => getenv('APP_DATA'), 'updatecheck' => 0, 'dnslookups' => 0, 'useacl' => 1, 'superuser' => 'admin'] + $conf;
    PHP);
file_put_contents("{$root}/conf/acl.auth.php", "* @ALL 1\n* @user 8\n");
foreach (self::USERS as $user) {
    $hash = password_hash("{$user}-password", PASSWORD_BCRYPT, ['cost' => 4]);
    file_put_contents("{$root}/conf/users.auth.php", "{$user}:{$hash}:{$user}:{$user}@localhost.test:user\n", FILE_APPEND);
}
return $root;
