--TEST--
WordPress installs, logs users in and publishes their posts, and its pages are those of PHP-FPM
--FILE--
<?php
require __DIR__ . '/../support/Fpm.php';

prepare_application();
$root = new_directory();
// Debian's copy has links to other packages, and some lead nowhere.
output_of(['sh', '-c', "cp -rL /usr/share/wordpress/. $root; rm -rf $root/wp-content $root/wp-config.php"]);
foreach ([
    'wp-config.php' => <<<'PHP'
        define('DB_NAME', getenv('APP_DATABASE')); define('DB_USER', 'test'); define('DB_PASSWORD', '');
        define('DB_HOST', '127.0.0.1:' . getenv('PHASYNC_MYSQL_PORT'));
        define('WP_DEFAULT_THEME', 'plain'); define('DISABLE_WP_CRON', true); define('WP_HTTP_BLOCK_EXTERNAL', true);
        define('WP_CONTENT_DIR', __DIR__ . '/wp-content');
        // Without these WordPress makes its keys at the first login, and logins at the same time overwrite each other's.
        foreach (['AUTH', 'SECURE_AUTH', 'LOGGED_IN', 'NONCE'] as $use) { define("{$use}_KEY", "key $use"); define("{$use}_SALT", "salt $use"); }
        $table_prefix = 'wp_';
        defined('ABSPATH') || define('ABSPATH', __DIR__ . '/');
        require_once ABSPATH . 'wp-settings.php';
        PHP,
    'wp-content/mu-plugins/offline.php' => 'add_filter("pre_http_request", fn() => new WP_Error("offline")); add_filter("pre_wp_mail", "__return_true");',
    'wp-content/themes/plain/style.css' => '/* Theme Name: Plain */',
    'wp-content/themes/plain/index.php' => 'wp_head(); echo "<h1>", wp_get_current_user()->user_login, "</h1>"; while (have_posts()) { the_post(); the_title("<h2>", "</h2>"); the_author(); the_content(); } wp_footer();',
    'add-users.php' => 'require "wp-load.php"; foreach (range(1, 20) as $n) wp_insert_user(["user_login" => "user$n", "user_pass" => "pass$n", "user_email" => "user$n@localhost.test", "role" => "author"]);',
] as $name => $content) {
    put_file("$root/$name", $content);
}

$server = new Served($root);
$form = ['weblog_title' => 'Site', 'user_name' => 'admin', 'admin_password' => 'secret', 'admin_password2' => 'secret', 'admin_email' => 'admin@localhost.test'];
echo fetch($server->url, '/')[0], ' before it is installed, and then ';
echo str_contains(fetch($server->url, '/wp-admin/install.php?step=2', [CURLOPT_POSTFIELDS => $form])[2], 'Success!') ? 'success' : 'failure', "\n";
fetch($server->url, '/add-users.php');

$users = array_combine(range(1, 20), range(1, 20));
$jars = array_map(cookies_of(...), fetch_all($server->url, array_map(fn($n) => ['/wp-login.php', [CURLOPT_POSTFIELDS => "log=user$n&pwd=pass$n"]], $users)));
$nonces = array_column(fetch_all($server->url, array_map(fn($jar) => ['/wp-admin/admin-ajax.php?action=rest-nonce', with_cookies($jar)], $jars)), 2);
$publish = fn($n) => ['/?rest_route=/wp/v2/posts', with_cookies($jars[$n], [CURLOPT_POSTFIELDS => "title=By+user$n&content=Text+$n&status=publish", CURLOPT_HTTPHEADER => ['X-WP-Nonce: ' . $nonces[$n - 1]]])];
$posts = fetch_all($server->url, array_map($publish, $users));
echo json_encode(array_count_values(array_column($posts, 0))), " published\n";

$requests = ['front' => '/', 'missing' => '/?p=99999', 'feed' => '/?feed=rss2', 'login' => '/wp-login.php', 'closed' => '/wp-admin/', 'search' => '/?s=Text'];
$requests['refused'] = ['/wp-login.php', [CURLOPT_POSTFIELDS => 'log=user1&pwd=wrong']];
foreach ($jars as $n => $jar) {
    $requests["post $n"] = ['/?p=' . json_decode($posts[$n][2])->id, with_cookies($jar)];
    $requests["profile $n"] = ['/wp-admin/profile.php', with_cookies($jar)];
}
$fpm = new Fpm($root, 8);
fetch_all($fpm->url, $requests); // The first visit of a user stores some options.
$ours = fetch_all($server->url, $requests);
$right = array_filter($users, fn($n) => preg_match("~<h1>user$n</h1><h2>By user$n</h2>user$n\s*<p>Text $n</p>~", $ours["post $n"][2]) && str_contains($ours["profile $n"][2], "value=\"user$n@"));
echo count($right), ' users see their own, and ';
echo compare_replies(fetch_all($fpm->url, $requests), $ours, ['/(?<=time":|data-pw=)"[^"]*"/', '/expires=[^;]+/', '/(?<=\d=)\d{10}/']), ' of ', count($requests), " replies agree\n";
echo preg_replace('/.* (runs code as it is autoloaded|Deprecated:).*\n/', '', $server->stop());
?>
--EXPECT--
302 before it is installed, and then success
{"201":20} published
20 users see their own, and 47 of 47 replies agree
