<?php

// Gives the bytes that this process's two allocators have handed out. The pages that they merely keep do not count.

declare(strict_types=1);

gc_collect_cycles();
// The realpath cache, which has a limit of its own, gains an entry for each new session and upload.
clearstatcache(true);
// @mago-expect lint:no-ffi
$libc = FFI::cdef('struct usage { size_t field[10]; }; struct usage mallinfo2(void);');
$usage = $libc->mallinfo2();
[$mapped, $allocated] = [$usage->field[4], $usage->field[7]];

return json_encode([
    'worker' => phasync\Workers::index(),
    // phasync::stats() would have the worker time every turn from now on.
    'heap' => phasync\ext\memory_of_process(),
    'malloc' => $mapped + $allocated,
]);
