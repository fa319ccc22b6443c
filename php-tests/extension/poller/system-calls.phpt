--TEST--
A wait on a known stream costs no epoll_ctl, and a new Fiber no mapping
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

function system_calls(int $rounds): array
{
    $trace = tempnam(sys_get_temp_dir(), 'phasync');
    $code = 'require $argv[1] . "/setup.php"; require $argv[1] . "/SmallLoop.php";
        $loop = new SmallLoop();
        [$near, $far] = socket_pair();
        $loop->go(function () use ($loop, $near, $far, $argv) {
            for ($round = 0; $round < $argv[2]; $round++) {
                (new Fiber(fn() => fwrite($far, "x")))->start();
                $loop->poller->readable($near);
                fread($near, 1);
            }
        });
        $loop->run();';
    // The JIT's compiler uses a stack deeply, and such a stack is given back to the kernel.
    $php = php_command('-d', 'opcache.enable_cli=0', '-r', $code, __DIR__ . '/../../support', (string) $rounds);
    proc_close(proc_open(['strace', '-o', $trace, ...$php], [], $pipes));
    $calls = file_get_contents($trace);
    unlink($trace);
    $patterns = ['waits' => 'epoll_p?wait', 'controls' => 'epoll_ctl', 'stacks' => 'mmap.*MAP_STACK|mprotect.*PROT_NONE|madvise'];
    return array_map(fn($pattern) => preg_match_all("/^($pattern)/m", $calls), $patterns);
}

[$few, $many] = [system_calls(10), system_calls(510)];
foreach ($many as $kind => $count) {
    echo "$kind: ", $count - $few[$kind], " more\n";
}
?>
--EXPECT--
waits: 500 more
controls: 0 more
stacks: 0 more
