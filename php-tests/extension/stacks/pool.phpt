--TEST--
Pooled stacks have the size that was asked for, and give their memory back
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

const HELPERS = '
    function park(int $count, int $depth = 0): array {
        $fibers = [];
        while (count($fibers) < $count) {
            ($fibers[] = new Fiber(fn() => through_c($depth, Fiber::suspend(...))))->start();
        }
        return $fibers;
    }
    function through_c(int $depth, Closure $then) {
        return $depth === 0 ? $then() : array_map(fn() => through_c($depth - 1, $then), [0])[0];
    }
    function resident_megabytes(): int {
        gc_mem_caches();
        return preg_match("/RssAnon:\s*(\d+)/", file_get_contents("/proc/self/status"), $kilobytes) ? $kilobytes[1] >> 10 : -1;
    }
';

echo "-- fiber.stack_size, in more sizes than the pool keeps\n";
echo run_php(HELPERS . '
    foreach (["64K", "65537", "100K", "256K", "1M", "2M", "3M", "4M", "8M", "16M", "128M"] as $size) {
        ini_set("fiber.stack_size", $size);
        $kept[] = park(3, min(intdiv(ini_parse_quantity($size), 8192), 1000));
    }
    echo count(array_filter(array_merge(...$kept), fn($fiber) => $fiber->resume() === null && $fiber->isTerminated())), "\n";
')[0];

echo "-- with the pool off, each Fiber has its own mappings\n";
echo run_php(HELPERS . '
    $before = count(file("/proc/self/maps"));
    $fibers = park(500);
    var_dump(count(file("/proc/self/maps")) - $before > 900);
', '-d', 'phasync.stack_pool=0')[0];

echo "-- a burst is given back, and so are deep stacks\n";
echo run_php(HELPERS . '
    foreach ([[10_000, 0], [100, 1000]] as [$count, $depth]) {
        $before = resident_megabytes();
        $fibers = park($count, $depth);
        $peak = resident_megabytes() - $before;
        $fibers = null;
        var_dump($peak > 30 && resident_megabytes() - $before < $peak / 3);
    }
', '-d', 'memory_limit=-1')[0];
?>
--EXPECT--
-- fiber.stack_size, in more sizes than the pool keeps
33
-- with the pool off, each Fiber has its own mappings
bool(true)
-- a burst is given back, and so are deep stacks
bool(true)
bool(true)
