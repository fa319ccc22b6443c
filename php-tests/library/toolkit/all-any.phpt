--TEST--
all() and any() end as soon as the outcome is decided, and leave nothing running
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

function after(int $turns, mixed $outcome): Closure
{
    return function () use ($turns, $outcome) {
        while ($turns-- > 0) {
            phasync::yield();
        }
        return $outcome instanceof Throwable ? throw $outcome : $outcome;
    };
}
$endless = function () {
    try {
        phasync::sleep(INF);
    } finally {
        echo 'cancelled, ';
    }
};
$show = fn(Closure $fn) => show_error(fn() => print(json_encode($fn()) . ' '));

$show(fn() => phasync::all(['b' => after(2, 1), 'a' => after(1, null), 7 => after(0, false)]));
$show(fn() => phasync::all([]));
$show(fn() => phasync::any([after(3, 'late'), after(1, new DomainException('fails')), $endless, after(2, null)]));
phasync::run(function () use ($show, $endless) {
    $show(fn() => phasync::all([$endless, after(1, new DomainException('first')), after(2, new LogicException('second'))]));
    $show(fn() => phasync::all([after(0, new DomainException('at once')), fn() => print('never')]));
    $show(fn() => phasync::all([fn() => phasync::go(after(1, new DomainException('of a child'))) && true, $endless]));
    $show(fn() => phasync::any([after(2, new LogicException('second')), after(1, new DomainException('first'))]));
    $show(fn() => phasync::any([after(0, 'at once'), fn() => print('never')]));
    $show(fn() => phasync::any([]));
    $show(fn() => phasync::all([$endless, 'strlen']));
    $show(fn() => phasync::all((function () use ($endless) {
        yield $endless;
        throw new DomainException('of the source');
    })()));
    // Lists that are joined with `yield from` repeat their keys, and a result would be lost.
    $show(fn() => phasync::all((function () {
        yield from [after(1, 'a'), after(0, 'b')];
        yield from [after(0, 'c')];
    })()));
    foreach (['all', 'any'] as $name) {
        $caller = phasync::go(fn() => phasync::$name([$endless, $endless]));
        phasync::cancel($caller);
        $show(fn() => phasync::await($caller));
    }
});
show_leftovers();
?>
--EXPECT--
{"b":1,"a":null,"7":false} no exception
[] no exception
cancelled, null no exception
cancelled, DomainException: first
DomainException: at once
cancelled, DomainException: of a child
DomainException: first
"at once" no exception
ValueError: Argument $closures must not be empty
cancelled, TypeError: Argument $closures must hold closures, string given
cancelled, DomainException: of the source
ValueError: Argument $closures must have an integer or a string of its own as each key
cancelled, cancelled, phasync\CancelledException: The coroutine was cancelled
cancelled, cancelled, phasync\CancelledException: The coroutine was cancelled
loop empty
