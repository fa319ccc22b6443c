--TEST--
map() with ordered: false yields each result as it is ready, and a slow item holds up no other
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

phasync::run(function () {
    // The first item ends only once all others have been taken, which an ordered map() would never reach.
    $flag = new stdClass();
    $keys = [];
    $work = fn(int $item) => $item === 0 ? phasync::awaitFlag($flag) : phasync::yield();
    foreach (phasync::map(range(0, 499), $work, 2, ordered: false) as $key => $_) {
        $keys[] = $key;
        if ($key === 499) {
            phasync::raiseFlag($flag);
        }
    }
    echo 'the slow one is last: ', json_encode($keys === [...range(1, 499), 0]), "\n";

    mt_srand(1);
    foreach ([1, 3, 16] as $bound) {
        $now = $most = 0;
        $ended = [];
        $results = iterator_to_array(phasync::map(range(0, 199), function (int $item) use (&$now, &$most, &$ended) {
            $most = max($most, ++$now);
            for ($turns = mt_rand(1, 9); $turns > 0; $turns--) {
                phasync::yield();
            }
            $now--;
            return $ended[$item] = -$item;
        }, $bound, ordered: false));
        echo count($results), " results, at most $most at once, as they ended: ", json_encode($results === $ended), "\n";
    }

    $work = function (string $item) {
        try {
            $item === 'endless' ? phasync::sleep(INF) : phasync::yield();
        } catch (phasync\CancelledException $error) {
            echo '(cancelled) ';
            throw $error;
        }
        return $item === 'bad' ? throw new DomainException('of an item') : $item;
    };
    $show = fn(iterable $items) => show_error(fn() => phasync::run(function () use ($items, $work) {
        foreach (phasync::map($items, $work, ordered: false) as $result) {
            echo "$result ";
            if ($result === 'stop') {
                break;
            }
        }
    }));
    $show(['endless', 'a', 'bad', 'endless']);
    $show((function () {
        yield from ['a', 'b'];
        throw new DomainException('of the source');
    })());
    $show(['endless', 'stop']);
});
show_leftovers();
?>
--EXPECT--
the slow one is last: true
200 results, at most 1 at once, as they ended: true
200 results, at most 3 at once, as they ended: true
200 results, at most 16 at once, as they ended: true
a (cancelled) (cancelled) DomainException: of an item
a b DomainException: of the source
stop (cancelled) no exception
loop empty
