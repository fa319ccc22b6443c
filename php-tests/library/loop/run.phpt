--TEST--
run() returns once all under it has ended, nests, and passes arguments
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

echo phasync::run(function (int $a, int $b) {
    phasync::go(function (string $text) {
        phasync::sleep(0.002);
        echo $text;
    }, ["outlives the body\n"]);
    return $a - $b;
}, ['b' => 1, 'a' => 3]), "\n";

phasync::run(function () {
    $flag = new stdClass();
    phasync::go(function () use ($flag) {
        phasync::awaitFlag($flag);
        echo "outer child\n";
    });
    foreach ([phasync::run(...), phasync::scope(...)] as $enter) {
        echo $enter(function () {
            phasync::go(fn() => phasync::go(function () {
                phasync::sleep(0.001);
                echo "grandchild\n";
            }));
            return "inner result\n";
        });
    }
    phasync::raiseFlag($flag);

    $fiber = Fiber::getCurrent();
    var_dump(phasync::run(fn() => Fiber::getCurrent()) === $fiber);

    $bare = phasync::go(function () {
        Fiber::suspend('ignored');
        return "a bare suspend is a yield\n";
    });
    echo phasync::await($bare), phasync::await($bare);

    $order = [];
    phasync::run(function () use (&$order) {
        foreach (range(0, 499) as $n) {
            phasync::go(function () use ($n, &$order) {
                phasync::yield();
                $order[] = $n;
            });
        }
    });
    echo $order === range(0, 499) ? "FIFO while the queue grows\n" : "out of order\n";
});
echo phasync::scope(fn() => "scope() outside run()\n");
show_leftovers();
?>
--EXPECT--
outlives the body
2
grandchild
inner result
grandchild
inner result
bool(true)
outer child
a bare suspend is a yield
a bare suspend is a yield
FIFO while the queue grows
scope() outside run()
loop empty
