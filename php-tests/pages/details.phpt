--TEST--
A reply without content has no type, and a prepended file is included before the page, as behind nginx and PHP-FPM
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

$root = site([
    'first.php' => '',
    'index.php' => 'echo json_encode(array_map(basename(...), get_included_files()));',
    'status.php' => 'http_response_code((int) $_GET["code"]);',
]);
foreach (['isolate', 'process'] as $isolation) {
    $server = Served::with(["auto_prepend_file=$root/first.php"], $root, "--isolation=$isolation");
    echo fetch($server->url, '/')[2];
    foreach ([204, 202] as $code) {
        echo " $code:", count(preg_grep('/^Content-Type:/i', fetch($server->url, "/status.php?code=$code")[1]));
    }
    echo "\n", $server->stop();
}
?>
--EXPECT--
["first.php","index.php"] 204:0 202:1
["first.php","index.php"] 204:0 202:1
