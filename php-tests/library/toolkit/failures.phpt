--TEST--
No failure is lost: it goes to an awaiter, or cancels its run() and is thrown from it
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

function fail(string $message, int $yields = 1): never
{
    while ($yields-- > 0) {
        phasync::yield();
    }
    throw new DomainException($message);
}

function scenario(string $name, Closure $body): void
{
    echo "$name:";
    try {
        phasync::run($body, timeout: $name === 'deadlock' ? null : 20);
        echo ' returned';
    } catch (Throwable $error) {
        for (; $error !== null; $error = $error->getPrevious()) {
            echo ' <', $error->getMessage(), '>';
        }
    }
    echo "\n";
}

function catching(Fiber $fiber): void
{
    try {
        phasync::await($fiber);
    } catch (DomainException $error) {
        echo ' caught ', $error->getMessage(), ' from ', $error->getTrace()[0]['function'];
    }
}

scenario('awaited late', function () {
    $failed = phasync::go(fn() => fail('a', 0));
    phasync::sleep(0.001);
    catching($failed);
    catching($failed);
});
scenario('handle dropped', function () {
    phasync::go(fn() => fail('b'));
    try {
        phasync::sleep(INF);
    } finally {
        echo ' cancelled';
    }
});
scenario('body ends', function () use (&$kept) {
    $kept = phasync::go(fn() => fail('c', 0));
    phasync::go(fn() => phasync::sleep(INF));
});
scenario('after the body', function () use (&$kept) {
    $kept = phasync::go(fn() => fail('d'));
    phasync::go(fn() => phasync::sleep(INF));
});
scenario('deadlock', function () {
    $group = phasync::waitGroup();
    $group->add();
    $kept = phasync::go(fn() => fail('e'));
    $group->await();
});
scenario('several', function () {
    foreach (['g', 'h'] as $name) {
        phasync::go(function () use ($name) {
            try {
                phasync::sleep(INF);
            } finally {
                phasync::shield(fn() => phasync::yield());
                echo " $name";
            }
        });
    }
    phasync::go(function () {
        try {
            phasync::sleep(INF);
        } catch (phasync\CancelledException) {
            fail('later', 0);
        }
    });
    fail('first');
});
scenario('awaited as the body ends', function () {
    $failing = phasync::go(fn() => fail('i'));
    phasync::go(fn() => catching($failing));
    phasync::yield();
});
scenario('selected as the body ends', function () {
    $failing = phasync::go(fn() => fail('j'));
    phasync::go(fn() => catching(phasync::select([$failing])));
    phasync::yield();
});
scenario('selected, never awaited', function () use (&$kept) {
    $kept = phasync::go(fn() => fail('k'));
    phasync::go(fn() => phasync::select([$kept]));
});
scenario('nested', function () {
    $outer = phasync::go(fn() => phasync::sleep(0.005));
    try {
        phasync::run(fn() => phasync::go(fn() => fail('l')));
    } catch (DomainException) {
        phasync::await($outer);
    }
});
scenario('destructor of a result', function () {
    phasync::go(function () {
        phasync::yield();
        return new class {
            public function __destruct()
            {
                fail('m', 0);
            }
        };
    });
});
show_leftovers();
?>
--EXPECT--
awaited late: caught a from fail caught a from fail returned
handle dropped: cancelled <b>
body ends: <c>
after the body: <d>
deadlock: <e>
several: g h <first> <later>
awaited as the body ends: caught i from fail returned
selected as the body ends: caught j from fail returned
selected, never awaited: <k>
nested: returned
destructor of a result: <m>
loop empty
