--TEST--
phasync::local() gives each scope its own value, made once and released with the scope
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

class Value { function __construct(public $name) {} function __destruct() { echo "$this->name released\n"; } }

var_dump(phasync::local('key'));
show_error(fn() => phasync::local('key', fn() => 1));
phasync::run(function () {
    $key = new stdClass();
    phasync::local('key', fn() => new Value('root'));
    $request = fn($name) => phasync::scope(function () use ($name, $key) {
        var_dump(phasync::local('key'));
        $make = function () use ($name) {
            phasync::yield();
            return new Value($name);
        };
        $both = [phasync::go(fn() => phasync::local($key, $make)), phasync::go(fn() => phasync::run(fn() => phasync::local($key, $make)))];
        phasync::local('later', fn() => [phasync::local($key, $make), new Value("$name, later")][1]);
        echo "$name: ", json_encode(phasync::await($both[0]) === phasync::await($both[1])), "\n";
    });
    $request('a');
    $request('b');

    show_error(fn() => phasync::local('failing', fn() => throw new DomainException('not made')));
    var_dump(phasync::local('failing', fn() => null), phasync::local('failing', fn() => 'null is a value'));
    show_error(fn() => phasync::local('self', fn() => phasync::local('self', fn() => 1)));
});
show_leftovers();
?>
--EXPECT--
NULL
LogicException: phasync::local() needs a scope to keep its value in: call it inside phasync::run()
NULL
a: true
a, later released
a released
NULL
b: true
b, later released
b released
DomainException: not made
NULL
NULL
LogicException: The closure that makes a phasync::local() asks for that same value
root released
loop empty
