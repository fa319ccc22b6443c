<?php

declare(strict_types=1);

$root = self::copy('/usr/share/wordpress');
self::run('rm', '-rf', "{$root}/wp-content/uploads", "{$root}/wp-config.php");
symlink($this->data, "{$root}/wp-content/uploads");
put_file("{$root}/wp-config.php", <<<'PHP'
    define('DB_NAME', getenv('APP_DATABASE')); define('DB_USER', 'test'); define('DB_PASSWORD', '');
    define('DB_HOST', '127.0.0.1:' . getenv('PHASYNC_MYSQL_PORT'));
    define('WP_HOME', 'http://localhost'); define('WP_SITEURL', WP_HOME); define('WP_CONTENT_DIR', __DIR__ . '/wp-content');
    define('DISABLE_WP_CRON', true); define('WP_HTTP_BLOCK_EXTERNAL', true); define('AUTOMATIC_UPDATER_DISABLED', true);
    foreach (['AUTH', 'SECURE_AUTH', 'LOGGED_IN', 'NONCE'] as $use) { define("{$use}_KEY", "key $use"); define("{$use}_SALT", "salt $use"); }
    $table_prefix = 'wp_';
    defined('ABSPATH') || define('ABSPATH', __DIR__ . '/');
    require_once ABSPATH . 'wp-settings.php';
    PHP);
put_file("{$root}/wp-content/mu-plugins/offline.php", <<<'PHP'
    add_filter('pre_http_request', fn() => new WP_Error('offline'));
    add_filter('pre_wp_mail', '__return_true');
    foreach (['core', 'plugins', 'themes'] as $kind) remove_action('admin_init', $kind === 'core' ? '_maybe_update_core' : "_maybe_update_$kind");
    PHP);
$install = <<<'PHP'
    define('WP_INSTALLING', true);
    $_SERVER['HTTP_HOST'] = 'localhost';
    require "$argv[1]/wp-load.php";
    require ABSPATH . 'wp-admin/includes/upgrade.php';
    wp_install('Site', 'admin', 'admin@localhost.test', false, '', 'admin-password');
    foreach (array_slice($argv, 3) as $user) {
        wp_insert_user(['user_login' => $user, 'user_pass' => "$user-password", 'user_email' => "$user@localhost.test", 'role' => 'editor']);
    }
    PHP;
self::run(PHP_BINARY, '-r', $install, $root, ...self::USERS);
return $root;
