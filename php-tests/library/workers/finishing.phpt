--TEST--
Workers that return are done, inside run() or outside
--FILE--
<?php
require __DIR__ . '/../../support/Program.php';

use phasync\Workers;

register_shutdown_function(fn () => say('shutdown, once'));
[$here, $there] = socket_pair();
$main = function (int $index) use ($there) {
    phasync::go(function () use ($there, $index) {
        phasync::sleep(0.01);
        fwrite($there, "$index");
    });
};
Workers::run(3, $main);
echo count_chars(fread($here, 10), 3), "\n";

phasync::run(function () use ($main, $here, $there) {
    $neighbour = phasync::go(function () { phasync::sleep(0.001); say('neighbour, once'); });
    Workers::run(2, $main);
    echo count_chars(fread($here, 10), 3), "\n";

    $caller = phasync::go(fn () => Workers::run(1, function () use ($there) {
        try {
            fwrite($there, 'up');
            phasync::sleep(60);
        } finally {
            say('cancelling the caller drains');
        }
    }));
    phasync::readable($here);
    phasync::cancel($caller);
    show_error(fn () => phasync::await($caller));
});
echo count(children_of(getmypid())), " children\n";
var_dump(pcntl_signal_get_handler(SIGTERM));
show_leftovers();
show_error(fn () => Workers::run(0, $main));
show_error(fn () => Workers::run(1, $main, NAN));
?>
--EXPECTF--
012
neighbour, once
01
cancelling the caller drains
phasync\CancelledException: %s
0 children
int(0)
loop empty
ValueError: Argument $count must be 1 or more
ValueError: Argument $drain must be a number of seconds that is 0 or more
shutdown, once
