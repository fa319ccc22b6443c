--TEST--
A page that finishes early under a wrapping handler is answered, wherever preemption falls
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

$root = site(['index.php' => 'for ($n = (int) $_GET["n"]; $n > 0; $n--); phasync::yield(); echo "done"; fastcgi_finish_request();']);
$code = '$pages = Handler::directory(' . var_export($root, true) . '); return fn($request) => $pages($request);';
$server = Served::with(['phasync.preempt_interval=0.00002'], $code, '--timeout', '10');
$statuses = [];
for ($round = 0; $round < 100 && count($statuses) < 2; $round++) {
    foreach (fetch_all($server->url, array_map(fn($n) => '/?n=' . $n * $round, range(1, 30))) as [$status, , $body]) {
        $statuses["$status $body"] = true;
    }
}
echo implode(', ', array_keys($statuses));
?>
--EXPECT--
200 done
