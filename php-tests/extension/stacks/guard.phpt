--TEST--
Runaway recursion through C ends at a guard page, also in a forked child
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

// Stacks lie side by side. Without a guard, the recursion would run on through the parked neighbours below.
$runaway = '
    posix_setrlimit(POSIX_RLIMIT_CORE, 0, 0);
    function recurse(int $depth) {
        if ($depth > 2000) {
            exit("ran past its stack");
        }
        array_map(recurse(...), [$depth + 1]);
    }
    for ($count = 0; $count < 40; $count++) {
        ($parked[] = new Fiber(fn() => Fiber::suspend()))->start();
    }
    array_pop($parked)->resume();
    if (FORK && pcntl_fork() > 0) {
        pcntl_wait($status);
        exit(pcntl_wtermsig($status));
    }
    (new Fiber(recurse(...)))->start(0);
';
foreach (['false', 'true'] as $fork) {
    // From PHP 8.3 the engine would stop the recursion itself.
    $settings = ['-d', 'fiber.stack_size=128K', '-d', 'zend.max_allowed_stack_size=-1'];
    [$output, $status] = run_php("const FORK = $fork; $runaway", ...$settings);
    var_dump($output, $status === SIGSEGV);
}
?>
--EXPECT--
string(0) ""
bool(true)
string(0) ""
bool(true)
