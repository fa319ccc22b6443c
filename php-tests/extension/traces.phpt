--TEST--
The trace of an exception has the application's frames and its calls of the library, and none of the loop's
--INI--
zend.exception_ignore_args=0
--FILE--
<?php
require __DIR__ . '/../support/setup.php';

function show(string $label, Throwable $error): void
{
    $call = fn($frame) => (isset($frame['file']) ? basename($frame['file']) : '-') . ' '
        . ($frame['class'] ?? '') . ($frame['type'] ?? '') . preg_replace('/^\{closure.*/', 'fn', $frame['function']);
    echo "$label: ", implode(', ', array_map($call, $error->getTrace())), "\n";
}
function make(string $class = Exception::class): Throwable
{
    return new $class();
}
function inner(): Generator
{
    yield make();
}
function outer(): Generator
{
    yield from inner();
}
final class Own extends DomainException {}

phasync::run(function () {
    phasync::scope(fn() => show('in a scope', make(Own::class)));
    phasync::go(function () {
        show('starting', make(TypeError::class));
        phasync::yield();
        show('resumed', make());
    });
    phasync::yield();
    (new phasync\Pool(fn() => 1, 1))->with(fn() => show('under a method', make()));
    show('by yield from', outer()->current());
    (new Fiber(fn() => show('in a Fiber', make())))->start();
    try {
        array_map(intdiv(...), [1], [0]);
    } catch (DivisionByZeroError $error) {
        show('by a built-in', $error);
    }
    try {
        phasync::sleep(NAN);
    } catch (ValueError $error) {
        show('by the library', $error);
    }
    // PHP's versions differ in the first frame of this one.
    echo 'an ErrorException: ', implode(' ', array_column(make(ErrorException::class)->getTrace(), 'class')), "\n";
    echo 'arguments: ', json_encode(make(Error::class)->getTrace()[0]['args']), "\n";

    $depth = count(debug_backtrace());
    make();
    echo 'the frames are as they were: ', json_encode($depth > 5 && count(debug_backtrace()) === $depth), "\n";

    $nest = function (int $left) use (&$nest) {
        return $left === 0 ? make() : phasync::scope(fn() => $nest($left - 1));
    };
    $calls = array_filter($nest(40)->getTrace(), fn($frame) => $frame['function'] === 'scope' && $frame['class'] === 'phasync');
    echo count($calls), " scopes\n";
});
show('outside', make());
?>
--EXPECT--
in a scope: traces.php make, - fn, traces.php phasync::scope, - fn, traces.php phasync::run
starting: traces.php make, - fn, traces.php phasync\ext\Spawner::go, - fn, traces.php phasync::run
resumed: traces.php make, - fn, traces.php phasync::run
under a method: traces.php make, - fn, traces.php phasync\Pool->with, - fn, traces.php phasync::run
by yield from: traces.php make, traces.php inner, - outer, traces.php Generator->current, - fn, traces.php phasync::run
in a Fiber: traces.php make, - fn, traces.php Fiber->start, - fn, traces.php phasync::run
by a built-in: - intdiv, traces.php array_map, - fn, traces.php phasync::run
by the library: phasync.php phasync\Internal\Core\Argument::seconds, traces.php phasync::sleep, - fn, traces.php phasync::run
an ErrorException: phasync
arguments: ["Error"]
the frames are as they were: true
40 scopes
outside: traces.php make
