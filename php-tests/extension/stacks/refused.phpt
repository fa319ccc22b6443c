--TEST--
When the kernel refuses a stack, the exception names the limits
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

// With 40 MB there is no room for a chunk of the pool, but there is for a few stacks.
foreach ([40, 400] as $megabytes) {
    echo run_php('
        preg_match("/VmSize:\s*(\d+)/", file_get_contents("/proc/self/status"), $kilobytes);
        posix_setrlimit(POSIX_RLIMIT_AS, $limit = ($kilobytes[1] << 10) + (' . $megabytes . ' << 20), $limit);
        $fibers = [];
        show_error(function () use (&$fibers) {
            while (count($fibers) < 1000) {
                ($fibers[] = new Fiber(fn() => Fiber::suspend()))->start();
            }
        });
        var_dump(count($fibers) > ' . $megabytes . ' / 4);
        $fibers = [];
        (new Fiber(fn() => print("there is room again\n")))->start();
    ', '-d', 'fiber.stack_size=2M')[0];
}
?>
--EXPECTF--
Exception: Fiber stack allocate failed: %s vm.max_map_count, or the limit on address space (12)
bool(true)
there is room again
Exception: Fiber stack allocate failed: %s vm.max_map_count, or the limit on address space (12)
bool(true)
there is room again
