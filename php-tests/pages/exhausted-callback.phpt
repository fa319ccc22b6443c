--TEST--
A page that runs out of memory under a buffer's callback, or in one, fails alone
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

$fill = 'while (true) { $GLOBALS["all"][] = str_repeat("x", 1000); }';
$root = site([
    'under.php' => 'ob_start(function () { for ($i = 0; $i < 9000; $i++) { $GLOBALS["all"][] = str_repeat("y", 1000); } });' . $fill,
    'in.php' => "ob_start(function () { $fill }); echo 'a'; ob_end_flush();",
    'below.php' => "ob_start(function () { $fill }, 1); ob_start(); echo 'a'; ob_flush();",
    'at-end.php' => "ob_start(function () { $fill }); echo 'a';",
    'plain.php' => $fill,
    // While PHP reports a lack of memory, any warning discards the buffers.
    'good.php' => 'ob_start(); echo "kept"; echo @$missing;',
]);
$server = Served::with(['memory_limit=4M', 'display_errors=0', 'log_errors=1'], $root);
$workers = $server->workers();
foreach (['under', 'in', 'below', 'at-end', 'plain'] as $name) {
    fetch($server->url, "/$name.php");
    $server->program->expect("GET /$name.php .*Allowed memory size of 4194304 bytes");
    say("$name: " . $server->get('/good.php'));
}
var_dump(array_diff($workers, $server->workers()));
$server->stop();
?>
--EXPECT--
under: 200 kept
in: 200 kept
below: 200 kept
at-end: 200 kept
plain: 200 kept
array(0) {
}
