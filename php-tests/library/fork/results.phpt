--TEST--
fork() returns results, rethrows exceptions, and names what cannot be passed
--FILE--
<?php
require __DIR__ . '/../../support/Program.php';

final class Refused extends DomainException { public $detail; }

echo phasync::fork(fn ($a, $b) => $a - $b, b: 2, a: 44), " outside run()\n";
phasync::run(function () {
    var_dump(phasync::fork(getmypid(...)) !== getmypid(), phasync::fork(fn () => false), phasync::fork(fn () => null));
    var_dump(phasync::fork(fn () => str_repeat("a\0", 5_000_000)) === str_repeat("a\0", 5_000_000));
    echo phasync::fork(fn () => new DateTimeImmutable('2020-02-03'))->format('j M'), "\n";
    echo phasync::fork(fn () => phasync::await(phasync::go(function () {
        phasync::sleep(0.001);
        return phasync::fork(fn () => 'from a grandchild');
    }))), "\n";
    echo count(phasync::fork(function () { $a = [0]; $a[1] = &$a; $a[2] = &$a; return $a; })), " in a cycle\n";

    try {
        phasync::fork(function (Closure $argument) {
            $error = new Refused('no', 7, new TypeError('cause'));
            $error->detail = [1];
            throw $error;
        }, fn () => 1);
    } catch (Refused $error) {
        echo "{$error->getMessage()} {$error->getCode()} {$error->detail[0]} {$error->getPrevious()->getMessage()}\n";
    }
    show_error(fn () => phasync::fork(function () { $error = new Refused('holds a closure'); $error->detail = fn () => 1; throw $error; }));
    show_error(fn () => phasync::fork(function () { eval('class OnlyThere extends Exception {}'); throw new OnlyThere('x'); }));
    show_error(fn () => phasync::fork(function () { eval('class OnlyThere {}'); return new OnlyThere(); }));
    show_error(fn () => phasync::fork(fn () => fn () => 1));
    show_error(fn () => phasync::fork(fn () => [(object) ['file' => STDIN]]));
    show_error(fn () => phasync::fork(fn () => posix_kill(getmypid(), SIGKILL)));
    show_error(fn () => phasync::fork(fn () => exit(3)));
    show_error(fn () => phasync::fork(fn () => pcntl_exec('/bin/sh', ['-c', 'exit 4'])));
});
echo count(children_of(getmypid())), " children\n";
show_leftovers();
?>
--EXPECTF--
42 outside run()
bool(true)
bool(false)
NULL
bool(true)
3 Feb
from a grandchild
3 in a cycle
no 7 1 cause
phasync\ProcessException: The child threw an exception that cannot be passed on: Refused: holds a closure in %s
phasync\ProcessException: The child threw an exception that cannot be passed on: OnlyThere: x in %s
phasync\ProcessException: The result of the child is a OnlyThere, which the parent cannot load
phasync\ProcessException: The result of the child cannot be serialised: Serialization of 'Closure' is not allowed
phasync\ProcessException: The result of the child cannot be serialised: it holds a resource
phasync\ProcessException: The child process was killed by signal 9
phasync\ProcessException: The child process called exit()
phasync\ProcessException: The child process exited with code 4
0 children
loop empty
