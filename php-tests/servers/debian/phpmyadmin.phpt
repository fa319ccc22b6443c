--TEST--
phpMyAdmin, with every asset, is as under PHP-FPM for users who overlap, each in a language of their own
--FILE--
<?php
require __DIR__ . '/../../support/Visits.php';

$varying = ['/table_create_time.*|^ +(nginx|phasync)\b.*/m', '/\b[0-9a-f]{32}\b|\b[0-9a-v]{26}\b/', '/(?<=pmaUser-1=|pmaAuth-1=)[^;]+/', '/\b\d[.,]\d{4}\b|\d{4,10}(?=["_])/'];
compare_visits($admin = new Installation('phpmyadmin'), $varying, function (Visits $visits) use ($admin) {
    $visits->together(Installation::USERS, function (Browser $browser, string $user) use ($admin) {
        [$language, $word] = ['admin' => ['en', 'Databases'], 'ann' => ['de', 'Datenbanken'], 'bob' => ['fr', 'Bases de données'], 'eve' => ['es', 'Bases de datos']][$user];
        $account = $admin->accountOf($user);
        $browser->open("/?lang=$language", 'pma_username');
        $browser->submit(['pma_username' => $account, 'pma_password' => 'wrong'], 'alert-danger');
        $browser->submit(['pma_username' => $account, 'pma_password' => "$user-password"], "$account@127.0.0.1");
        $route = fn(string $path, string $owner) => "/index.php?route=$path&db=$admin->database&table=of_$owner";
        $browser->browse([
            '/index.php?route=/server/sql' => $word,
            $route('/database/structure', $user) => "of_$user",
            $route('/sql', $user) => "secret of $user",
            $route('/sql', $user === 'ann' ? 'bob' : 'ann') => 'alert-danger',
            $route('/table/search', $user) => "of_$user",
            $route('/table/export', $user) => "of_$user",
        ]);
        $browser->open($route('/table/sql', $user), 'sql_query');
        $browser->submit(['sql_query' => 'SELECT CONCAT("I am ", USER()), SLEEP(0.02)'], "I am $account@");
    });
});
?>
--EXPECTF--
48 of 48 pages agree
all assets agree, and %r[1-9]\d+%r of them load
