--TEST--
Writers on one socket or pipe take turns, and each write stays whole
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

/** The letter of each line, or "torn". */
function letters(string $text): string
{
    return implode(array_map(fn ($line) => strlen($set = count_chars($line, 3)) === 1 ? $set : '(torn)', explode("\n", rtrim($text))));
}

$sockets = [
    'a stream' => fn () => [...socket_pair(), fwrite(...)],
    'a Socket' => fn () => [socket_import_stream(($pair = socket_pair())[0]), $pair[1], socket_write(...)],
];
foreach ($sockets as $name => $make) {
    echo $name, ': ', phasync::run(function () use ($make) {
        [$log, $collector, $write] = $make();
        $logger = fn ($letter) => [$write($log, str_repeat($letter, 1 << 20) . "\n"), $write($log, "$letter\n")];
        $writers = array_map(fn ($letter) => phasync::go($logger, [$letter]), ['a', 'b', 'x', 'c']);
        phasync::cancel($writers[2]);
        return letters(implode(array_map(fn () => fgets($collector), range(1, 6))));
    }), "\n";
}

$prelude = '$line = fn ($letter) => str_repeat($letter, 200_000) . "\n";';
$programs = [
    'streams' => 'phasync::run(fn () => [
        phasync::go(fn () => fwrite(STDOUT, $line("a"))),
        phasync::go(fn () => file_put_contents("php://stdout", $line("b"))),
        phasync::go(fn () => fwrite(STDERR, $line("c"))),
        phasync::go(fn () => printf("%s", $line("d"))),
    ]);',
    'one that cannot park' => 'phasync::run(fn () => [phasync::go(fn () => fwrite(STDOUT, $line("a"))), print_r($line("b"))]);',
    'echo in pieces' => 'phasync::run(fn () => array_map(fn ($letter) => phasync::go(function () use ($letter, $line) {
        echo str_repeat($letter, 100_000), $letter, $line($letter);
    }), ["a", "b", "c"]));',
    'a cancelled echo goes on' => 'phasync::run(function () use ($line) {
        phasync::cancel(phasync::go(function () use ($line) {
            echo $line("a");
            echo $line("b");
            usleep(1);
            echo $line("x");
        }));
    });',
];
foreach ($programs as $name => $code) {
    echo $name, ': ', letters(run_php($prelude . $code)[0]), "\n";
}
$workers = 'phasync::run(fn () => array_map(fn ($letter) => phasync::go(fn () => phasync::fork(function () use ($letter, $line) {
    for ($count = 0; $count < 10; ++$count) {
        echo $line($letter), "$letter\n";
        fwrite(STDOUT, $line($letter));
        print_r($line($letter));
    }
})), ["a", "b", "c"]));';
echo 'processes: ', json_encode(array_values(count_chars(letters(run_php($prelude . $workers)[0]), 1))), "\n";

// The reader takes nothing until it hears from another coroutine.
$code = 'require $argv[1]; phasync::run(fn () => [phasync::go(fn () => print(str_repeat("x", 1 << 20))), fwrite(STDERR, "others run\n")]);';
$process = proc_open(php_command('-r', $code, __DIR__ . '/../support/setup.php'), [1 => ['pipe', 'w'], 2 => ['pipe', 'w']], $pipes);
echo 'echo to a full pipe: ', fgets($pipes[2]), strlen(stream_get_contents($pipes[1])), "\n";
?>
--EXPECT--
a stream: abcabc
a Socket: abcabc
streams: abcd
one that cannot park: ab
echo in pieces: abc
a cancelled echo goes on: ab
processes: [40,40,40]
echo to a full pipe: others run
1048576
