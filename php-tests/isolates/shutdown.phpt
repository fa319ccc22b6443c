--TEST--
An isolate's shutdown functions run after a fatal error, and its destructors run in it in each pass of the collector
--FILE--
<?php
require __DIR__ . '/../support/isolates.php';

foreach (['eval("function twice() {} function twice() {}")', 'null'] as $end) {
    echo run_php(<<<PHP
        \$isolates = [new phasync\Isolate(), new phasync\Isolate()];
        foreach (\$isolates as \$number => \$isolate) {
            \$isolate->run(function () use (\$number) {
                \$GLOBALS['me'] = \$number;
                register_shutdown_function(fn() => print "{\$GLOBALS['me']} after " . (error_get_last()['type'] ?? 'nothing') . "\\n");
            });
        }
        \$isolate->run(fn() => $end);
        unset(\$isolate);
        \$isolates = null;
        PHP, '-d', 'display_errors=0')[0];
}

class Cycle {
    public $self;
    function __construct(private int $heirs) { $this->self = $this; }
    function __destruct() { echo $GLOBALS['me'] ?? 'outside', " $this->heirs\n"; $this->heirs > 0 && new self($this->heirs - 1); }
}
isolated(function () { $GLOBALS['me'] = 'inside'; new Cycle(3); gc_collect_cycles(); gc_collect_cycles(); });
?>
--EXPECT--
0 after 64
1 after 64
0 after nothing
1 after nothing
inside 3
inside 2
inside 1
inside 0
