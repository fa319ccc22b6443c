--TEST--
One command serves Debian's WordPress over HTTPS, as an unprivileged user and with pretty permalinks
--FILE--
<?php
require __DIR__ . '/../support/Pebble.php';

prepare_application();
$root = site([
    // Debian's own wp-config.php would read /etc/wordpress.
    '.user.ini' => 'auto_prepend_file=' . site(['first.php' => 'define("ABSPATH", $_SERVER["DOCUMENT_ROOT"] . "/");']) . '/first.php',
    'wp-config.php' => <<<'PHP'
        define('DB_NAME', getenv('APP_DATABASE')); define('DB_USER', 'test'); define('DB_PASSWORD', '');
        define('DB_HOST', '127.0.0.1:' . getenv('PHASYNC_MYSQL_PORT'));
        define('WP_DEFAULT_THEME', 'plain'); define('DISABLE_WP_CRON', true); define('WP_HTTP_BLOCK_EXTERNAL', true);
        $table_prefix = 'wp_';
        require_once ABSPATH . 'wp-settings.php';
        PHP,
    '.htaccess' => '',
    'wp-content/mu-plugins/offline.php' => 'add_filter("pre_http_request", fn() => new WP_Error("offline")); add_filter("pre_wp_mail", "__return_true");',
    'wp-content/themes/plain/style.css' => '/* Theme Name: Plain */',
    'wp-content/themes/plain/index.php' => 'echo posix_geteuid() === 0 ? "root" : "unprivileged"; while (have_posts()) { the_post(); echo " ", parse_url(get_permalink(), PHP_URL_SCHEME), " ", get_the_title(); }',
    'wp-content/plugins/.keep' => '', 'wp-content/uploads/.htaccess' => 'php_flag engine off', 'wp-content/uploads/a.php' => 'echo "ran";',
]);
// Links as in the manual, if they can be root's.
$place = posix_geteuid() === 0 ? 'ln -s' : 'cp -rLn';
output_of(['sh', '-c', "$place /usr/share/wordpress/* $root/; $place /usr/share/wordpress/wp-content/plugins/akismet $root/wp-content/plugins/"]);
chown("$root/.htaccess", $user = unprivileged());

$pebble = new Pebble();
$server = new Served($root, '--user', $user, ...$pebble->flags(new_directory()));
$server->program->expect('Got a certificate');
$trust = [CURLOPT_CAINFO => $pebble->root(), CURLOPT_HTTP_VERSION => CURL_HTTP_VERSION_1_1];
$get = fn (string $target, array $options = []) => fetch(str_replace('127.0.0.1', 'localhost', $server->url), $target, $options + $trust);

$form = ['weblog_title' => 'Site', 'user_name' => 'admin', 'admin_password' => 'secret', 'admin_password2' => 'secret', 'admin_email' => 'admin@localhost.test'];
say(json_encode(str_contains($get('/wp-admin/install.php?step=2', [CURLOPT_POSTFIELDS => $form])[2], 'Success!')));
$admin = with_cookies(cookies_of($get('/wp-login.php', [CURLOPT_POSTFIELDS => 'log=admin&pwd=secret'])));
$settings = $get('/wp-admin/options-permalink.php', $admin)[2];
preg_match('/name="_wpnonce" value="(\w+)"/', $settings, $nonce);
preg_match('~value="([^"%]*%postname%/)"~', $settings, $offered);
say("it offers $offered[1]");
$get('/wp-admin/options-permalink.php', [CURLOPT_POSTFIELDS => ['_wpnonce' => $nonce[1], 'selection' => $offered[1], 'permalink_structure' => $offered[1]]] + $admin);
$get('/wp-admin/options-permalink.php', $admin);
say('it has written its rules: ' . json_encode(str_contains(file_get_contents("$root/.htaccess"), 'RewriteRule . /index.php [L]')));

say($get('/hello-world/')[2] . ', ' . json_decode($get('/wp-json/wp/v2/posts/1')[2])->link);
foreach (['/absent/', '/wp-includes/css/buttons.css', '/wp-content/uploads/a.php', '/wp-content/plugins/akismet/readme.txt', '/wp-content/plugins/akismet/_inc/akismet.css'] as $target) {
    say("$target: " . $get($target)[0]);
}
echo preg_replace(['/.*Deprecated:.*\n/', '~^.*/wp-content/~m'], '', $server->stop());
?>
--EXPECT--
true
it offers /%postname%/
it has written its rules: true
unprivileged https Hello world!, https://localhost/hello-world/
/absent/: 404
/wp-includes/css/buttons.css: 200
/wp-content/uploads/a.php: 403
/wp-content/plugins/akismet/readme.txt: 403
/wp-content/plugins/akismet/_inc/akismet.css: 200
uploads/a.php is not run, since .htaccess turns PHP off there
