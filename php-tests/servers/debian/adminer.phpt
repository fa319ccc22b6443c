--TEST--
Adminer, with every asset, is as under PHP-FPM for users who overlap
--FILE--
<?php
require __DIR__ . '/../../support/Visits.php';

$varying = ['/(?<=nonce-|nonce=")[\w=]+|(?<=adminer_sid=|adminer_key=)\w+/', '/\b\d+:\d+(:\d+)?\b|\d\.\d{3} s/'];
compare_visits($adminer = new Installation('adminer'), $varying, function (Visits $visits) use ($adminer) {
    $visits->together(Installation::USERS, function (Browser $browser, string $user) use ($adminer) {
        $server = '127.0.0.1:' . getenv('PHASYNC_MYSQL_PORT');
        $account = $adminer->accountOf($user);
        $browser->open('/', 'Login');
        $browser->submit(['auth[username]' => $account, 'auth[password]' => 'wrong', 'auth[server]' => $server], 'Access denied');
        $browser->submit(['auth[username]' => $account, 'auth[password]' => "$user-password", 'auth[server]' => $server], "Logged as: <b>$account@");
        $base = '/?' . http_build_query(['server' => $server, 'username' => $account, 'db' => $adminer->database]);
        $other = $user === 'ann' ? 'bob' : 'ann';
        $browser->browse([
            $base => "of_$user",
            "$base&select=of_$user" => "secret of $user",
            "$base&select=of_$other" => 'command denied',
            "$base&table=of_$user" => 'Auto Increment',
            "$base&schema=" => "of_$user",
            "$base&create=of_$user" => 'Alter table',
        ]);
        $browser->open("$base&edit=of_$user", 'Insert');
        $browser->submit(['fields[text]' => "more of $user"], "more of $user");
        $browser->open("$base&sql=", 'SQL command');
        $browser->submit(['query' => 'SELECT CONCAT("I am ", USER()), SLEEP(0.02)'], "I am $account@");
        $browser->open("$base&dump=of_$user", 'Export');
        $browser->submit(['output' => 'text', 'format' => 'csv', 'data_style' => 'INSERT', 'data' => ["of_$user"], 'tables' => ["of_$user"]], "2,more of $user");
        $browser->open($base, "of_$user");
        $browser->submit(['logout' => '1'], 'Logout successful');
    });
});
?>
--EXPECTF--
84 of 84 pages agree
all assets agree, and %r[1-9]\d*%r of them load
