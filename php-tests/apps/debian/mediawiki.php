<?php

declare(strict_types=1);

$root = '/var/lib/mediawiki';
$settings = new_directory();
putenv("MW_CONFIG_FILE={$settings}/LocalSettings.php");
self::run(PHP_BINARY, "{$root}/maintenance/install.php", ...[
    '--dbserver=127.0.0.1:' . getenv('PHASYNC_MYSQL_PORT'),
    "--dbname={$this->database}",
    '--dbuser=test',
    '--server=http://localhost',
    '--scriptpath=',
    "--confpath={$settings}",
    '--skins=Vector',
    '--extensions=ParserFunctions,Cite',
    '--pass=admin-password',
    'Wiki',
    'admin',
]);
file_put_contents("{$settings}/LocalSettings.php", <<<'PHP'
    $wgPingback = $wgEnableEmail = $wgUseInstantCommons = false;
    $wgCacheDirectory = $wgUploadDirectory = $wgTmpDirectory = getenv('APP_DATA');
    $wgMainCacheType = CACHE_NONE;
    $wgPasswordConfig['pbkdf2']['cost'] = '100';
    $wgJobRunRate = 0;
    // Its default depends on PHP_SAPI.
    $wgUsePathInfo = true;
    PHP, FILE_APPEND);
foreach (array_slice(self::USERS, 1) as $user) {
    self::run(PHP_BINARY, "{$root}/maintenance/createAndPromote.php", $user, "{$user}-password");
}
return $root;
