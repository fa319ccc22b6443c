--TEST--
MediaWiki, with every asset, is as under PHP-FPM for users who overlap
--FILE--
<?php
require __DIR__ . '/../../support/Visits.php';

$varying = [
    // MediaWiki stores these after its reply has been sent.
    '/"wgUserEditCount":\d+|^etag: .*|\["[\w.-]+",\K"\w{0,5}"/m',
    '/\b[0-9a-v]{24,40}\b|\b\d{14}\b/', '/\d\d:\d\d(:\d\d)?|\d+ [A-Z][a-z]+ 2\d{3}|\d{4}-\d\d-\d\d/', '/(?<="wgBackendResponseTime":)\d+|\d+(?=\W+name=\W+wpServerTime)/', '/"wgPageParseReport".*|NewPP limit report.*?-->.*?-->/s',
];
compare_visits(new Installation('mediawiki'), $varying, function (Visits $visits) {
    $visits->together(Installation::USERS, function (Browser $browser, string $user) {
        $browser->browse(['/' => 'MediaWiki has been installed', '/index.php/Missing' => 'currently no text']);
        $browser->open('/index.php?title=Special:UserLogin', 'wpLoginToken');
        $browser->submit(['wpName' => $user, 'wpPassword' => "$user-password"], '"wgUserName":"' . ucfirst($user));
    });
    $visits->inTurn(Installation::USERS, function (Browser $browser, string $user) {
        $browser->open("/index.php?title=Page_of_$user&action=edit", 'wpTextbox1');
        $browser->submit(['wpTextbox1' => "'''$user''' has {{#expr: 6 * 7}}<ref>A note</ref>", 'wpSave' => '1'], "<b>$user</b> has 42");
    });
    $visits->together(Installation::USERS, function (Browser $browser, string $user) {
        $pages = ['Page_of_ann', 'Page_of_bob&action=history', 'Special:AllPages', 'Special:Preferences', 'Special:Search&search=installed'];
        $browser->browse(array_fill_keys(preg_filter('/^/', '/index.php?title=', $pages), '"wgUserName":"' . ucfirst($user)) + [
            '/api.php?action=query&meta=userinfo&format=json' => '"name":"' . ucfirst($user),
            "/rest.php/v1/page/Page_of_$user" => "'''$user'''",
            '/load.php?modules=jquery|mediawiki.base&skin=vector' => 'mw.loader.implement',
            '/index.php?title=Special:Block' => $user === 'admin' ? 'Block user' : 'Permission error',
        ]);
    });
});
?>
--EXPECTF--
72 of 72 pages agree
all assets agree, and %r[1-9]\d+%r of them load
