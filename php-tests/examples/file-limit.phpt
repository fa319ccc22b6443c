--TEST--
At the open-file limit both example servers keep their connections, rest, and recover
--FILE--
<?php
require __DIR__ . '/../support/http.php';

function ticks_used(int $process): int
{
    $fields = explode(' ', file_get_contents("/proc/$process/stat"));
    return $fields[13] + $fields[14];
}

foreach (['http-server', 'task-server'] as $name) {
    $command = Program::command(__DIR__ . "/../../examples/$name.php", '0');
    $server = new Program(['sh', '-c', 'ulimit -n 40; exec "$@"', 'sh', ...$command]);
    $address = 'tcp://' . $server->expect('http://(\S+)');
    $connections = array_map(fn () => ask(connect($address), '/'), range(1, 60));
    wait_until(fn () => open_files($server->id) >= 40);

    $before = ticks_used($server->id);
    usleep(1_000_000);
    echo ticks_used($server->id) - $before < 25 ? 'rests' : 'spins', ', the last ', has_reply($connections[59]) ? 'got in' : 'waits', "\n";
    echo reply($connections[0]), "\n";
    ask($connections[0], '/');

    $replies = array_map(function ($connection) { $reply = reply($connection); fclose($connection); return $reply; }, $connections);
    echo json_encode(array_count_values($replies)), "\n";
}
?>
--EXPECT--
rests, the last waits
200 Hello, world!
{"200 Hello, world!":60}
rests, the last waits
200 Hello, world!
{"200 Hello, world!":60}
