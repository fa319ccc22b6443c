--TEST--
A select that is always ready still lets others run, unless its timeout is 0
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';
require __DIR__ . '/../support/SmallLoop.php';

[$near, $far] = socket_pair();
fwrite($far, "read\nin the buffer\n");
fgets($near);
fwrite($near, 'unread');
$cases = [
    'a file' => ['stream_select', fopen(__FILE__, 'r'), null],
    'unread data' => ['stream_select', $far, 5],
    'buffered data' => ['stream_select', $near, 5],
    'a Socket' => ['socket_select', socket_import_stream($far), 5],
    'a timeout of 0' => ['stream_select', $far, 0],
];
foreach ($cases as $name => [$select, $stream, $seconds]) {
    [$loop, $ready] = [new SmallLoop(), 0];
    $loop->manage(function () use ($loop, $select, $stream, $seconds, &$ready) {
        $loop->go(function () use ($select, $stream, $seconds, &$ready) {
            for ($calls = 0; $calls < 640; $calls++) {
                [$read, $none] = [[$stream], null];
                $ready += $select($read, $none, $none, $seconds);
            }
        });
        $loop->run();
    });
    echo "$name: ready $ready times, yields $loop->slots times\n";
}

$loop->manage(fn () => show_error(fn () => $loop->go(function () use ($far) {
    while (true) {
        [$read, $none] = [[$far], null];
        stream_select($read, $none, $none, 5);
    }
})->throw(new DomainException('it can be cancelled'))));
?>
--EXPECT--
a file: ready 640 times, yields 10 times
unread data: ready 640 times, yields 10 times
buffered data: ready 640 times, yields 10 times
a Socket: ready 640 times, yields 10 times
a timeout of 0: ready 640 times, yields 0 times
DomainException: it can be cancelled
