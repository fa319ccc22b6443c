--TEST--
Roundcube, with every asset, is as under PHP-FPM for users who overlap, each reading their own mail
--FILE--
<?php
require __DIR__ . '/../../support/Visits.php';

[$probe, $address] = listen();
fclose($probe);
putenv('APP_IMAP_PORT=' . ($port = explode(':', $address)[1]));
$imap = new Program([__DIR__ . '/../../../scripts/start-server', 'dovecot', new_directory(), $port]);
$imap->expect('starting up');
try {
    foreach (Installation::USERS as $user) {
        $mail = "From: sender@localhost.test\r\nSubject: For $user\r\nDate: 1 Jan 2020 10:00 +0000\r\nContent-Type: text/html\r\n\r\n<p>Secret of <b>$user</b></p>";
        $connection = connect("tcp://$address");
        fgets($connection);
        fwrite($connection, "1 LOGIN $user $user-password\r\n2 APPEND INBOX (\\Seen) {" . strlen($mail) . "+}\r\n$mail\r\n3 SELECT INBOX\r\n4 CREATE Sent\r\n5 SUBSCRIBE Sent\r\n6 LOGOUT\r\n");
        str_contains($said = stream_get_contents($connection), "\n2 OK") || throw new RuntimeException($said);
    }

    $varying = ['/\b[0-9a-zA-Z]{32}\b|\b[0-9a-v]{26}\b|\b[0-9a-f]{14,23}\b/', '/(?<=sessauth=)[^;]+/', '/(?<=rcmuser_id|"user_id":)"?\w+/'];
    // Its .htaccess adds headers and refuses files, which nginx would not.
    compare_visits(new Installation('roundcube'), $varying, behindApache: true, visit: function (Visits $visits) {
        $visits->together(Installation::USERS, function (Browser $browser, string $user) {
            $browser->open('/', 'rcmloginuser');
        });
        $visits->inTurn(Installation::USERS, function (Browser $browser, string $user) {
            $browser->submit(['_user' => $user, '_pass' => "$user-password"], "username\">$user");
        });
        $visits->together(Installation::USERS, function (Browser $browser, string $user) {
            $browser->browse([
                '/?_task=mail&_action=list&_mbox=INBOX&_remote=1' => "For $user",
                '/?_task=mail&_action=show&_mbox=INBOX&_uid=1' => "Secret of <b>$user</b>",
                '/?_task=mail&_action=viewsource&_mbox=INBOX&_uid=1' => "Subject: For $user",
                '/?_task=mail&_action=compose&_mbox=INBOX&_reply_uid=1' => "Re: For $user",
                '/?_task=addressbook' => 'Personal Addresses',
                '/?_task=settings&_action=identities' => "$user@localhost.test",
                '/?_task=settings&_action=folders' => 'Inbox',
            ]);
            $browser->open('/?_task=settings', 'Preferences');
            $browser->open('/?_task=logout&_token=' . $browser->find('/"request_token":"(\w+)/'), 'successfully terminated');
        });
    });
} finally {
    $imap->signal(SIGTERM);
    $imap->finish();
}
?>
--EXPECTF--
52 of 52 pages agree
all assets agree, and %r[1-9]\d+%r of them load
