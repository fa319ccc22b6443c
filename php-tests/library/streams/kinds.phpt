--TEST--
Files and memory are always ready; wrappers and filtered streams wait on their descriptor
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

class Plain
{
    public static $inner;
    public $context;

    public function stream_open(): bool { return true; }
    public function stream_eof(): bool { return false; }
}

class Casting extends Plain
{
    public function stream_cast(int $as) { return self::$inner; }
}

stream_wrapper_register('plain', Plain::class);
stream_wrapper_register('casting', Casting::class);

phasync::run(function () {
    foreach ([tmpfile(), fopen('/dev/null', 'r+'), fopen('php://memory', 'r+'), fopen('php://temp', 'r+')] as $stream) {
        echo phasync::stream(phasync::writable(phasync::readable($stream)));
    }
    echo "\n";

    [Plain::$inner, $far] = socket_pair();
    $wrapped = fopen('casting://', 'r');
    show_error(fn() => phasync::readable($wrapped, 0.001));
    $reader = phasync::go(fn() => phasync::readable($wrapped));
    fwrite($far, 'x');
    var_dump(phasync::await($reader) === $wrapped);
    show_error(fn() => phasync::readable(fopen('plain://', 'r')));

    [$near, $far] = socket_pair();
    stream_set_blocking($near, false);
    stream_filter_append($near, 'string.toupper', STREAM_FILTER_READ);
    $writer = phasync::go(function () use ($far) {
        phasync::sleep(0.001);
        fwrite($far, 'filtered');
    });
    try {
        var_dump(fread(phasync::readable($near), 8) === 'FILTERED');
    } catch (ValueError $error) {
        // stream_select() takes no filtered stream.
        var_dump(!extension_loaded('phasync') && str_contains($error->getMessage(), 'filtered'));
    }
    phasync::await($writer);
}, timeout: 20);
show_leftovers();
?>
--EXPECTF--
3333
phasync\TimeoutException: Timed out waiting for a stream at %skinds.php:%d
bool(true)
ValueError: %s$stream%sdescriptor%s
bool(true)
loop empty
