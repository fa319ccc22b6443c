--TEST--
The loop goes on beside a child, and a caller that is cancelled ends it
--FILE--
<?php
require __DIR__ . '/../../support/Program.php';

phasync::run(function () {
    [$here, $there] = socket_pair();
    // Each child needs an answer that only the parent's loop can give.
    $children = array_map(fn ($n) => phasync::go(fn () => phasync::fork(fn () => $n . stream_socket_recvfrom($there, 1))), [1, 2, 3]);
    phasync::sleep(0.3);
    fwrite($here, 'xxx');
    echo implode(' ', array_map(phasync::await(...), $children)), "\n";

    $hog = function () { while (true) {} };
    $caller = phasync::go(fn () => phasync::fork($hog));
    echo count(children_of(getmypid())), " child\n";
    phasync::cancel($caller);
    show_error(fn () => phasync::await($caller));
    show_error(fn () => phasync::run(fn () => phasync::fork($hog), timeout: 0.05));
    echo count(children_of(getmypid())), " children\n";

    echo phasync::await(phasync::task((function () { yield; return phasync::fork(fn () => 'from a task'); })())), "\n";

    // The program holds the child's socket until the test lets it end.
    show_error(fn () => phasync::fork(function () use ($there) {
        $program = proc_open(['head', '-c', '1'], [$there, ['null']], $pipes);
        posix_kill(getmypid(), SIGTERM);
    }));
    fwrite($here, 'x');

    pcntl_signal(SIGCHLD, SIG_IGN);
    echo phasync::fork(fn () => 'with SIGCHLD ignored'), "\n";
    pcntl_signal(SIGCHLD, SIG_DFL);
});
show_leftovers();

$program = Program::ofCode('phasync::run(function () {
    phasync::go(fn () => phasync::fork(function () { while (true) {} }));
    exit(5);
});');
echo 'exit() leaves no child: ', $program->finish(), $program->said, "\n";
?>
--EXPECTF--
1x 2x 3x
1 child
phasync\CancelledException: %s
phasync\TimeoutException: %s
0 children
from a task
phasync\ProcessException: The child process was killed by signal 15
with SIGCHLD ignored
loop empty
exit() leaves no child: 5
