--TEST--
DokuWiki, with every asset, is as under PHP-FPM for users who overlap
--FILE--
<?php
require __DIR__ . '/../../support/Visits.php';

$varying = ['/(?<=DokuWiki=)\w+|(?<=%7C0%7C)[^;]+/', '/\b[0-9a-f]{32}\b|\b\d{10}\b/', '~\d{4}\W+\d\d\W+\d\d \d\d:\d\d|\d{4}-\d\d-\d\dT[\d:]+|\d+ \w+ ago~'];
compare_visits(new Installation('dokuwiki'), $varying, function (Visits $visits) {
    $visits->inTurn(['admin'], fn(Browser $browser) => $browser->open('/', 'Welcome'));
    $visits->together(Installation::USERS, function (Browser $browser, string $user) {
        $browser->browse(['/doku.php?id=start' => 'Welcome', '/doku.php?id=missing' => 'does not exist']);
        $browser->open('/doku.php?id=start&do=login', 'not logged in');
        $browser->submit(['u' => $user, 'p' => 'wrong'], 'password was wrong');
        $browser->submit(['u' => $user, 'p' => "$user-password"], "<bdi>$user</bdi>");
        $browser->open("/doku.php?id=$user&do=edit", 'wiki__text');
        $browser->submit(['wikitext' => "Page of **$user**", 'do[save]' => '1'], "Page of <strong>$user</strong>");
    });
    $visits->together(Installation::USERS, function (Browser $browser, string $user) {
        $pages = ['id=start', "id=$user&do=revisions", 'id=start&do=index', 'id=start&do=media', 'id=start&do=profile', 'id=start&do=search&q=bold'];
        $browser->browse(array_fill_keys(preg_filter('/^/', '/doku.php?', $pages), "<bdi>$user</bdi>") + [
            "/doku.php?id=$user&do=export_raw" => "**$user**",
            '/feed.php?mode=list' => 'rdf',
            '/lib/exe/ajax.php?call=qsearch&q=start' => 'start',
            '/doku.php?do=admin&page=config' => $user === 'admin' ? 'Configuration Manager' : 'admins only',
        ]);
        $browser->open('/doku.php?id=start', 'Welcome');
        $browser->open($browser->find('/href="([^"]*do=logout[^"]*)/'), 'not logged in');
    });
});
?>
--EXPECTF--
90 of 90 pages agree
all assets agree, and %r[1-9]\d+%r of them load
