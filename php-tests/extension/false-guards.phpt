--TEST--
A guard that the system only claims to have made is not relied on
--FILE--
<?php
require __DIR__ . '/../support/setup.php';

// As qemu-user does, this says yes to any advice and takes none.
$command = ['strace', '-o', '/dev/null', '-e', 'trace=madvise', '-e', 'inject=madvise:retval=0', ...php_command('--ri', 'phasync')];
$process = proc_open($command, [1 => ['pipe', 'w']], $pipes);
echo implode(preg_grep('/^Fiber stacks/', explode("\n", stream_get_contents($pipes[1]))));
?>
--EXPECT--
Fiber stacks => pooled, with protected pages (limited by vm.max_map_count)
