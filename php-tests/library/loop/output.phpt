--TEST--
A buffer captures the coroutine that opened it, and those that it starts while it is open
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

function render(Closure $template): string { ob_start(); $template(); return ob_get_clean(); }
function all(Closure ...$closures): string { return implode(' ', array_map(phasync::await(...), array_map(phasync::go(...), $closures))); }
function piece(string $name): void { echo "<$name"; phasync::yield(); echo render(function () use ($name) { phasync::yield(); echo $name; }), '>'; }

echo phasync::run(fn() => all(fn() => render(fn() => piece('a')), fn() => render(fn() => piece('b')))), "\n";

phasync::run(function () {
    phasync::go(function () { phasync::yield(); echo 'outsider '; });
    $page = render(function () {
        phasync::go(function () { echo 'child '; phasync::yield(); phasync::go(function () { phasync::yield(); echo 'grandchild '; }); });
        phasync::task((function () { echo 'task '; yield; echo 'again '; })());
        phasync::go(function () { phasync::sleep(0.05); echo "late\n"; });
        for ($turn = 0; $turn < 4; $turn++) { phasync::yield(); }
    });
    echo "[$page] ";
    echo "[" . render(fn() => phasync::sleep(0.1)) . "]\n";
});

phasync::run(function () {
    $task = fn(string $name) => phasync::task((function () use ($name) { ob_start(); echo $name; yield; echo $name; yield; return ob_get_clean(); })());
    echo implode(' ', array_map(phasync::await(...), [$task('x'), $task('y')])), "\n";
});

phasync::run(function () {
    phasync::go(function () { ob_start(); echo 'left open by a coroutine '; phasync::yield(); });
    phasync::task((function () { ob_start(); echo "and by a task\n"; yield; })());
    echo 'first ';
});

show_error(fn() => phasync::run(fn() => phasync::await(phasync::go(function () { ob_start(); echo 'flushed '; phasync::yield(); throw new Exception('thrown'); }))));

ob_start();
phasync::run(function () {
    phasync::go(function () { phasync::yield(); echo 'everybody ', ob_get_level(); });
    ob_start();
    echo ', body';
    phasync::sleep(0.001);
});
$inner = ob_get_clean();
echo "[" . ob_get_clean() . "] [$inner]\n";

echo phasync::run(fn() => render(fn() => phasync::scope(function () { echo 'a nested '; phasync::go(function () { phasync::yield(); echo 'scope'; }); }))), "\n";

phasync::run(function () {
    ob_start(fn(string $text) => strtoupper($text));
    phasync::go(function () { phasync::yield(); echo 'a callback, with nobody else'; });
    phasync::sleep(0.001);
    ob_end_flush();
    echo "\n";
});

echo run_php('phasync::run(function () { ob_start(); echo "before "; phasync::go(function () { ob_start(); echo "exit"; exit; }); });')[0], "\n";
?>
--EXPECT--
<aa> <bb>
outsider [child task again grandchild ] late
[]
xx yy
first left open by a coroutine and by a task
flushed Exception: thrown
[everybody 1] [, body]
a nested scope
A CALLBACK, WITH NOBODY ELSE
before exit
