--TEST--
With the extension, callbacks park, are preempted, have their own output, and take any number of streams
--FILE--
<?php
require __DIR__ . '/../../php-tests/support/setup.php';
require __DIR__ . '/autoload.php';

use Revolt\EventLoop;

function pause(): void
{
    $suspension = EventLoop::getSuspension();
    EventLoop::delay(0.001, fn() => $suspension->resume());
    $suspension->suspend();
}

// First, since an isolate starts from the driver that code outside has made.
phasync::run(function () {
    $GLOBALS['who'] = 'nobody';
    phasync::all(array_map(fn($who) => function () use ($who) {
        (new phasync\Isolate())->run(function () use ($who) {
            $GLOBALS['who'] = $who;
            EventLoop::unreference(EventLoop::onReadable(($GLOBALS['pair'] = socket_pair())[0], fn() => null));
            EventLoop::unreference(EventLoop::repeat(60, fn() => null));
            EventLoop::defer(function () use ($who) {
                pause();
                echo $GLOBALS['who'] === $who ? "in its isolate\n" : "in another\n";
            });
        });
    }, ['a', 'b']));
});
show_leftovers();

[$near, $far] = socket_pair();
EventLoop::queue(fn() => print(fgets($near)));
EventLoop::queue(fn() => [usleep(1000), fwrite($far, "fgets() has parked\n")]);
EventLoop::run();

foreach (['a', 'b'] as $name) {
    EventLoop::queue(function () use ($name, &$pages) {
        ob_start();
        echo $name;
        pause();
        echo $name;
        $pages[$name] = ob_get_clean();
    });
}
EventLoop::run();
ksort($pages);
echo json_encode($pages), "\n";

$pairs = array_map(fn() => socket_pair(), range(1, 1500));
$count = 0;
foreach ($pairs as [$near, $far]) {
    EventLoop::onReadable($near, function ($id, $near) use (&$count) {
        $count += strlen(fread($near, 1));
        EventLoop::cancel($id);
    });
    EventLoop::defer(function () use ($far) {
        fwrite($far, 'x');
    });
}
EventLoop::run();
echo "$count streams\n";

phasync::run(function () {
    $isOver = false;
    EventLoop::defer(function () use (&$isOver) {
        while (!$isOver);
        echo "the hog, ";
    });
    EventLoop::defer(function () {
        echo "and then the next\n";
    });
    phasync::scope(function () use (&$isOver) {
        phasync::sleep(0.05);
        $isOver = true;
    });
});
show_leftovers();
?>
--EXPECT--
in its isolate
in its isolate
loop empty
fgets() has parked
{"a":"aa","b":"bb"}
1500 streams
the hog, and then the next
loop empty
