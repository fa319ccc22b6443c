--TEST--
map() keeps the order and its bound, takes items lazily, and cancels what a foreach leaves
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

function numbers(int &$taken): Generator
{
    while (true) {
        yield "k$taken" => $taken++;
    }
}

phasync::run(function () {
    mt_srand(1);
    foreach ([1, 3, 16] as $bound) {
        $now = $most = 0;
        $results = iterator_to_array(phasync::map(range(0, 199), function (int $item) use (&$now, &$most) {
            $most = max($most, ++$now);
            for ($turns = mt_rand(1, 5); $turns > 0; $turns--) {
                phasync::yield();
            }
            $now--;
            return -$item;
        }, $bound));
        echo "at most $most, in order: ", json_encode($results === range(0, -199)), "\n";
    }

    $taken = $cancelled = 0;
    $mapped = phasync::map(numbers($taken), function (int $item) use (&$cancelled) {
        try {
            return $item < 2 ? $item : phasync::sleep(INF);
        } catch (phasync\CancelledException $error) {
            $cancelled++;
            throw $error;
        }
    }, 4);
    echo "$taken taken before the foreach\n";
    phasync::run(function () use ($mapped) {
        foreach ($mapped as $key => $result) {
            echo "$key=$result ";
            if ($result === 1) {
                break;
            }
        }
    });
    echo "$taken taken, $cancelled cancelled\n";

    show_error(function () {
        foreach (phasync::map([3, 1, 0, INF], fn($turns) => match ($turns) {
            0 => throw new DomainException('the third'),
            INF => phasync::sleep(INF),
            default => [phasync::sleep($turns / 1000), $turns][1],
        }) as $result) {
            echo "$result ";
        }
    });

    // A result comes while the source waits.
    phasync::channel($read, $write, 1);
    $write->write(1);
    foreach (phasync::map($read, fn($item) => $item + 1) as $result) {
        echo "$result ";
        $result < 4 ? $write->write($result) : $write->close();
    }
    $source = (function () {
        yield 1;
        throw new DomainException('of the source');
    })();
    show_error(fn() => iterator_to_array(phasync::map($source, fn($item) => print("$item "))));
    echo json_encode(iterator_to_array(phasync::map(['e' => 1], fn() => new Exception()))), "\n";
    show_error(fn() => phasync::map([], fn() => 1, 0));

    $before = memory_get_usage();
    $taken = 0;
    foreach (phasync::map(numbers($taken), fn($item) => [phasync::yield(), $item][1]) as $result) {
        if ($result === 20_000) {
            echo 'bounded: ', json_encode(memory_get_usage() - $before < 1 << 20), "\n";
            break;
        }
    }
});
show_error(fn() => iterator_to_array(phasync::map([1], fn() => 1)));
show_leftovers();
?>
--EXPECT--
at most 1, in order: true
at most 3, in order: true
at most 16, in order: true
0 taken before the foreach
k0=0 k1=1 4 taken, 2 cancelled
3 1 DomainException: the third
2 3 4 1 DomainException: of the source
{"e":{}}
ValueError: Argument $concurrency must be at least 1
bounded: true
LogicException: phasync::map() needs a coroutine to start from: call it inside phasync::run()
loop empty
