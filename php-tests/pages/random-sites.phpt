--TEST--
Random pages that declare the same names and wait anywhere answer as they do alone under php-cgi, in each engine
--FILE--
<?php
require __DIR__ . '/../support/random-sites.php';

foreach (compare_sites(range(1, 24)) as $engine => $count) {
    echo "$engine: $count\n";
}
?>
--EXPECT--
no OPcache: 24
OPcache: 24
preloading: 24
tracing JIT: 24
function JIT: 24
preloading and tracing JIT: 24
