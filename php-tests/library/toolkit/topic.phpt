--TEST--
A topic gives each subscriber what is published after it subscribed, in one process and across workers
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

use phasync\Topic;

function take(iterable $topic, int $count): array
{
    foreach ($topic as $text) {
        $texts[] = $text;
        if (--$count === 0) {
            return $texts;
        }
    }
}

phasync::run(function () {
    Topic::publish('a', 'too early');
    $first = Topic::subscribe('a');
    Topic::publish('a', 'one');
    Topic::publish('b', 'elsewhere');
    $second = phasync::go(take(...), [Topic::subscribe('a'), 1]);
    Topic::publish('a', '');
    echo json_encode([take($first, 2), phasync::await($second)]), "\n";

    // A burst of more than the bound reaches all who read, and drops the one who does not.
    $idler = Topic::subscribe('c');
    $readers = array_map(fn () => phasync::go(function () {
        foreach (Topic::subscribe('c') as $number => $text) {
            if ((int) $text !== $number || $number === 1999) {
                return $number;
            }
        }
    }), range(1, 100));
    phasync::cancel(array_pop($readers));
    $before = memory_get_usage();
    for ($number = 0; $number < 2000; $number++) {
        Topic::publish('c', str_pad("$number", 20_000));
    }
    echo json_encode([array_count_values(array_map(phasync::await(...), $readers)), memory_get_usage() - $before < 20 << 20]), "\n";
    show_error(fn () => take($idler, 1));

    // A cancelled publisher gets its last words out, and is stopped if it goes on.
    $words = Topic::subscribe('d');
    $leaving = phasync::go(function () {
        try {
            phasync::sleep(10);
        } finally {
            array_map(fn ($n) => Topic::publish('d', str_pad("$n", 70_000)), range(1, 16));
            echo "last words\n";
            for ($n = 0; $n < 1000; $n++) Topic::publish('e', '');
            echo "never stopped\n";
        }
    });
    phasync::cancel($leaving);
    echo (int) take($words, 16)[15], "\n";
});
show_leftovers();

$before = memory_get_usage();
for ($number = 0; $number < 10_000; $number++) {
    $dropped = Topic::subscribe("topic $number");
    Topic::publish("topic $number", 'outside any run()');
}
echo json_encode(memory_get_usage() - $before < 50_000), "\n";

phasync\Workers::run(2, function (int $index) {
    $topic = Topic::subscribe("to $index");
    if ($index === 1) {
        Topic::publish('to 0', 'ready');
        echo json_encode(take($topic, 500) === array_map(fn ($n) => str_pad("$n", 5000), range(1, 500))), "\n";
    } elseif (take($topic, 1)) {
        // It ends at once, with much still to send.
        array_map(fn ($n) => Topic::publish('to 1', str_pad("$n", 5000)), range(1, 500));
    }
});
?>
--EXPECT--
[["one",""],[""]]
[{"1999":99},true]
phasync\SubscriberDroppedException: A subscriber of "c" fell too far behind, and was dropped
last words
16
loop empty
true
true
