--TEST--
WordPress, with wp-admin and every asset, is as under PHP-FPM for users who overlap
--FILE--
<?php
require __DIR__ . '/../../support/Visits.php';

$varying = [
    '/\b[0-9a-f]{10}\b/', // Nonces, and times in seconds
    '/(?<=%7C)\d+%7C\w+%7C\w+/',
    '/\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?|[A-Z][a-z]+ \d+(st|nd|rd|th)?, 2\d{3}|\d{4}\/\d\d\/\d\d|\d+:\d\d [ap]m|\d+ (second|min)s?/',
    '/(?<=data-pw=)"[^"]*"|(?<=mailto:).*?<\/a>|<kbd>\w+|\d(?=\.gravatar)/',
];
compare_visits(new Installation('wordpress'), $varying, function (Visits $visits) {
    $visits->together(Installation::USERS, function (Browser $browser, string $user) {
        $browser->browse(['/' => 'Hello world!', '/?p=99999' => 'could not be found', '/?feed=rss2' => '<rss']);
        $browser->open('/wp-admin/', 'Lost your password?');
        $browser->submit(['log' => $user, 'pwd' => 'wrong'], 'is incorrect');
        $browser->submit(['log' => $user, 'pwd' => "$user-password", 'redirect_to' => '/wp-admin/profile.php'], "$user@localhost.test");
    });
    $visits->inTurn(Installation::USERS, function (Browser $browser, string $user) {
        $browser->open('/wp-admin/admin-ajax.php?action=rest-nonce', '');
        $nonce = [CURLOPT_HTTPHEADER => ["X-WP-Nonce: $browser->page"]];
        $browser->open('/?rest_route=/wp/v2/posts', "By $user", $nonce + [CURLOPT_POSTFIELDS => "title=By+$user&content=Text&status=publish&date=2020-01-01T00:00:" . (10 + ord($user) % 40)]);
    });
    $visits->together(Installation::USERS, function (Browser $browser, string $user) {
        $greeting = "Howdy, <span class=\"display-name\">$user<";
        $pages = ['/?s=Text', '/?p=1', '/wp-admin/edit.php', '/wp-admin/upload.php', '/wp-admin/edit-comments.php'];
        $pages = [...$pages, ...($user === 'admin' ? ['/wp-admin/', '/wp-admin/plugins.php', '/wp-admin/themes.php', '/wp-admin/users.php', '/wp-admin/post.php?post=1&action=edit'] : [])];
        $browser->browse(array_fill_keys($pages, $greeting) + ['/wp-admin/options-writing.php' => $user === 'admin' ? $greeting : 'not allowed']);
        $browser->open('/wp-admin/tools.php', $greeting);
        $browser->open($browser->find('/href=.([^"\']*action=logout[^"\']*)/'), 'You are now logged out');
    });
});
?>
--EXPECTF--
85 of 85 pages agree
all assets agree, and %r[1-9]\d+%r of them load
