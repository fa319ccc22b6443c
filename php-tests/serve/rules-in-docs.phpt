--TEST--
The .htaccess files in the manual answer as it says
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

preg_match_all("/<!-- rules: (.*?) -->\n```apache\n(.*?)```/s", file_get_contents(__DIR__ . '/../../docs/document-root.md'), $examples, PREG_SET_ORDER);
$server = new Served($root = site(['index.php' => '', 'sample.sql' => '', 'backup.sql' => '', 'config/app.yml' => '']));
foreach ($examples as [, $expected, $rules]) {
    put_file("$root/.htaccess", $rules);
    $got = preg_replace_callback('/(\S+) \d+/', fn ($it) => "$it[1] " . (int) $server->get("/$it[1]"), $expected);
    say($got === $expected ? 'as it says' : $got);
}
$server->stop();
?>
--EXPECT--
as it says
as it says
