--TEST--
A persistent stream is lent to one request at a time, and a program inherits no descriptor
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

// It answers each line with itself and the port that it came from, after the time that the line names.
$echo = new Program(Program::command('-r', 'require "' . __DIR__ . '/../support/setup.php";' . <<<'PHP'
    [$listener, $address] = listen();
    echo "at $address\n";
    phasync::run(function () use ($listener) {
        while ($client = stream_socket_accept($listener, 60, $peer)) {
            phasync::go(function () use ($client, $peer) {
                while ($line = @fgets($client)) {
                    usleep((int) $line);
                    @fwrite($client, trim($line) . " $peer\n");
                }
            });
        }
    });
    PHP));
[$host, $port] = explode(':', $echo->expect('at (\S+)'));
$server = new Served(site([
    'index.php' => <<<PHP
        ini_set('zend.exception_ignore_args', \$_GET['by'] === 'pfsockopen' ? '0' : '1');
        \$open = fn() => \$_GET['by'] === 'pfsockopen' ? pfsockopen('$host', $port)
            : stream_socket_client('tcp://$host:$port', flags: STREAM_CLIENT_CONNECT | STREAM_CLIENT_PERSISTENT);
        fwrite(\$open(), "{\$_GET['wait']} {\$_GET['who']}\\n");
        for (touch("{\$_GET['by']}-{\$_GET['who']}"); count(glob("{\$_GET['by']}-*")) < 3; usleep(1000));
        try {
            echo phasync::run(fn() => fgets(\$open()), timeout: (float) (\$_GET['timeout'] ?? 60));
        } catch (phasync\TimeoutException) {
            echo 'gave up';
        }
        PHP,
    'program.php' => '[$file, $socket] = [fopen(__FILE__, "r"), stream_socket_server("tcp://127.0.0.1:0")];
        $list = "for n in $(seq 0 99); do [ -e /proc/$$/fd/\$n ] && printf \"\$n \"; done";
        $process = proc_open($list, [1 => ["pipe", "w"], 4 => $file], $pipes);
        echo stream_get_contents($pipes[1]), "| ", shell_exec($list);',
]));
foreach (['pfsockopen', 'stream_socket_client'] as $by) {
    $ask = fn(string ...$queries) => array_map(fn($reply) => explode(' ', trim($reply[2])),
        fetch_all($server->url, array_map(fn($query) => "/?by=$by&$query", $queries)));
    $replies = $ask('wait=20000&who=ann', 'wait=0&who=bob', 'wait=0&who=cy');
    $peers = array_unique(array_column($replies, 2));
    echo "$by: ", implode(' ', array_column($replies, 1)), ' on ', count($peers), ' connections';
    echo ', used again: ', json_encode(in_array($ask('wait=0&who=di')[0][2], $peers));
    echo ', after one that ', implode(' ', $ask('wait=500000&who=ed&timeout=0.01')[0]), ': ', $ask('wait=0&who=flo')[0][1], "\n";
}
echo fetch($server->url, '/program.php')[2], "\n", $server->stop();
$echo->signal(SIGKILL);
$echo->finish();
?>
--EXPECT--
pfsockopen: ann bob cy on 3 connections, used again: true, after one that gave up: flo
stream_socket_client: ann bob cy on 3 connections, used again: true, after one that gave up: flo
0 1 2 4 | 0 1 2 
