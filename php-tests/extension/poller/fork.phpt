--TEST--
A forked child cannot use the parent's Poller, nor harm it
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';
require __DIR__ . '/../../support/SmallLoop.php';

$loop = new SmallLoop();
$poller = $loop->poller;
[$near, $far] = socket_pair();
$waiter = $loop->go(fn() => $poller->readable($near, 20) ?? print('parent read ' . fgets($near)));

if (($child = pcntl_fork()) === 0) {
    show_error(fn() => $poller->poll(0));
    show_error(fn() => $poller->writable($far));
    show_error(fn() => phasync\ext\manage(fn() => 0, $poller, fn() => 0, Exception::class));
    $own = new SmallLoop();
    $own->go(fn() => $own->poller->writable($near) ?? print("the child's own Poller works\n"));
    $own->run();
    // Each of these would remove the parent's registration, if the child touched that.
    show_error(fn() => $waiter->throw(new Exception('withdrawn in the child')));
    fclose($near);
    unset($loop, $poller, $waiter);
    gc_collect_cycles();
    exit(0);
}
pcntl_waitpid($child, $status);
var_dump($status);
fwrite($far, "its event\n");
$loop->run();
?>
--EXPECT--
Error: This Poller belongs to the parent process: make a new one after a fork
Error: This Poller belongs to the parent process: make a new one after a fork
Error: This Poller belongs to the parent process: make a new one after a fork
the child's own Poller works
Exception: withdrawn in the child
int(0)
parent read its event
