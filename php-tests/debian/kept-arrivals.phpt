--TEST--
Laravel keeps its boots while requests arrive beside pages whose coroutines are ending
--FILE--
<?php
require __DIR__ . '/../support/kept.php';

$server = serve_kept($root = kept_laravel());
fetch($server->url, '/coroutines?n=0');
for ([$round, $bodies] = [0, []]; $round < 20; $round++) {
    $clients = array_map(fn($n) => ["/coroutines?n=$n", [CURLOPT_FORBID_REUSE => true]], range(0, $round % 10 + 4));
    array_push($bodies, ...array_column(fetch_all($server->url, $clients), 2));
}
print_r(array_count_values($bodies));
echo implode("\n", said_of_boot($server, $root)), "\n";
?>
--EXPECT--
Array
(
    [["127.0.0.1","127.0.0.1","127.0.0.1"]] => 190
)
Laravel keeps its boot
