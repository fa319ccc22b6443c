--TEST--
A process of the pool ends when it has been idle for ten seconds, and the next request gets a new one
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

$server = new Served(site(['index.php' => 'echo getmypid();']), '--isolation=process');
$asked = microtime(true);
$first = (int) fetch($server->url, '/')[2];
wait_until(fn() => !is_running($first));
var_dump(microtime(true) - $asked >= 9.9);
[$status, , $second] = fetch($server->url, '/');
var_dump($status, (int) $second !== $first, $server->stop());
?>
--EXPECT--
bool(true)
int(200)
bool(true)
string(0) ""
