--TEST--
Runaway recursion through C ends at a guard page, also in a forked child
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

// Stacks lie side by side. Without a guard, the recursion would run on through the parked neighbours below.
$runaway = '
    gc_disable();
    posix_setrlimit(POSIX_RLIMIT_CORE, 0, 0);
    // PHP frees nested arrays by a recursion that no version checks against the end of the stack.
    function recurse() {
        for ($nested = [], $depth = 0; $depth < 20_000; $depth++) {
            $nested = [$nested];
        }
        $nested = null;
        exit("ran past its stack");
    }
    for ($count = 0; $count < 40; $count++) {
        ($parked[] = new Fiber(fn() => Fiber::suspend()))->start();
    }
    array_pop($parked)->resume();
    if (FORK && pcntl_fork() > 0) {
        pcntl_wait($status);
        exit(pcntl_wtermsig($status));
    }
    (new Fiber(recurse(...)))->start();
';
// scripts/memcheck leaves a process with the last setting alone.
foreach (['false', 'true'] as $fork) {
    [$output, $status] = run_php("const FORK = $fork; $runaway", '-d', 'fiber.stack_size=128K', '-d', 'crashes_on_purpose=1');
    var_dump($output, $status === SIGSEGV);
}
?>
--EXPECT--
string(0) ""
bool(true)
string(0) ""
bool(true)
