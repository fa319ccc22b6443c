--TEST--
Error handlers and error_reporting follow the coroutine, and are inherited from its starter
--FILE--
<?php
require __DIR__ . '/../support/engines.php';
in_each_engine(__FILE__, __COMPILER_HALT_OFFSET__, '-d', 'auto_prepend_file=' . __DIR__ . '/../support/isolates.php');
__halt_compiler();

function handle(string $name): void { set_error_handler(function () use ($name) { $GLOBALS['seen'] = $name; }); }
function handler(): ?string { $GLOBALS['seen'] = null; @trigger_error('x'); return $GLOBALS['seen']; }

show('own', together(3, function ($me) {
    handle("outer$me");
    usleep(100);
    handle("inner$me");
    usleep(100);
    $first = handler();
    restore_error_handler();
    usleep(100);
    return [$first, handler()];
}), handler());

show('inherited as it was at the start', together(1, function () {
    handle('first');
    $child = phasync::go(function () { usleep(100); $found = handler(); handle('child'); return $found; });
    $task = phasync::task((function () { yield; $found = handler(); handle('task'); yield; return [$found, handler()]; })());
    handle('second');
    return [phasync::await($child), phasync::await($task), handler()];
}));

show('a handler that waits', together(2, function ($me) {
    set_error_handler(function ($level, $text) use (&$seen) { usleep(100); $seen[] = $text; });
    trigger_error("a$me");
    usleep(100);
    trigger_error("b$me");
    return $seen;
}));

error_reporting(E_ALL);
show('error_reporting', together(2, function ($me) {
    $me === 1 ? error_reporting(E_NOTICE) : ini_set('error_reporting', (string) E_WARNING);
    usleep(100);
    $levels = fn() => [error_reporting(), ini_get('error_reporting')];
    return [$levels(), @phasync::await(phasync::go($levels)), phasync::await(phasync::task((function () use ($levels) { yield; return $levels(); })()))];
}), error_reporting() === E_ALL);

phasync::run(function () { handle('body'); error_reporting(E_ERROR); json_decode('{'); });
show('after the outermost run()', handler(), error_reporting(), json_last_error());
restore_error_handler();
error_reporting(E_ALL);
show('restored', handler());

class Witness { function __construct(public $name) {} function __invoke() {} function __destruct() { echo "$this->name released\n"; } }
phasync::run(function () {
    set_error_handler(new Witness('restored'));
    usleep(100);
    restore_error_handler();
    phasync::await(phasync::go(function () { set_error_handler(new Witness('left set')); usleep(100); }));
    echo "ended\n";
});

show('isolates', together(1, function () {
    handle('caller');
    $isolate = new phasync\Isolate();
    $inherited = $isolate->run(handler(...));
    $isolate->run(function () { set_error_handler(new Witness('isolate')); handle('booted'); error_reporting(E_NOTICE); });
    $found = [$inherited, handler(), error_reporting() === E_ALL];
    $found[] = phasync::await(phasync::go($isolate->run(...), [fn() => [handler(), error_reporting()]]));
    $isolate->close();
    echo "closed\n";
    return $found;
}));

show('libxml', together(2, function ($me) {
    $was = libxml_use_internal_errors($me === 1);
    usleep(100);
    @simplexml_load_string('<a>');
    usleep(100);
    return [$was, libxml_get_errors() !== []];
}), libxml_use_internal_errors());
?>
--EXPECT--
own: [["inner1","outer1"],["inner2","outer2"],["inner3","outer3"]] null
inherited as it was at the start: [["first",["first","task"],"second"]]
a handler that waits: [["a1","b1"],["a2","b2"]]
error_reporting: [[[8,"8"],[8,"8"],[8,"8"]],[[2,"2"],[2,"2"],[2,"2"]]] true
after the outermost run(): "body" 1 4
restored: null
restored released
left set released
ended
isolate released
closed
isolates: [["caller","caller",true,["booted",8]]]
libxml: [[false,true],[false,false]] false
