--TEST--
Each Op, with its result, its timeout and its cancellation
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

use phasync\Op;

function attempt(Op $op): Generator
{
    try {
        echo get_debug_type(yield $op), "\n";
    } catch (Throwable $error) {
        echo $error::class, "\n";
    }
}

function main(): Generator
{
    $child = yield Op::spawn((function () {
        echo "child\n";
        yield;
        return 7;
    })());
    echo "the caller goes on first\n";
    echo yield Op::await($child), yield Op::await($child), yield Op::await(phasync::go(fn() => phasync::sleep(0.001) ?? 8)), "\n";
    yield attempt(Op::sleep(0));
    yield attempt(Op::sleep(0.001));

    [$listener, $address] = listen();
    yield attempt(Op::accept($listener, 0.001));
    $client = stream_socket_client("tcp://$address");
    $connection = yield Op::accept($listener);
    var_dump(stream_get_meta_data($connection)['blocked']);
    yield attempt(Op::readable($connection, 0.001));
    fwrite(yield Op::writable($client), "request\n");
    echo fgets(yield Op::readable($connection));
    yield attempt(Op::readable(tmpfile()));
    yield attempt(Op::accept(tmpfile()));

    $sleeper = phasync::go(fn() => phasync::sleep(INF));
    yield attempt(Op::await($sleeper, 0.001));
    foreach ([Op::readable($connection), Op::await($sleeper), Op::sleep(INF)] as $op) {
        $waiting = phasync::task(attempt($op));
        yield Op::cancel($waiting);
        yield Op::await($waiting);
    }
    yield Op::cancel($sleeper);
    yield attempt(Op::await($sleeper));

    yield Op::cancel();
    echo "never\n";
}

phasync::run(fn() => show_error(fn() => phasync::await(phasync::task(main()))), timeout: 20);
show_leftovers();
?>
--EXPECT--
the caller goes on first
child
778
null
null
phasync\TimeoutException
bool(false)
phasync\TimeoutException
request
resource (stream)
ValueError
phasync\TimeoutException
phasync\CancelledException
phasync\CancelledException
phasync\CancelledException
phasync\CancelledException
phasync\CancelledException: The coroutine was cancelled
loop empty
