--TEST--
Every worker gets connections, from a shared socket or from its own
--FILE--
<?php
require __DIR__ . '/../../support/Program.php';

$program = Program::ofCode('
    function answer($server, $index) {
        stream_set_blocking($server, false);
        while (phasync::readable($server)) {
            if ($client = @stream_socket_accept($server, 0)) { fwrite($client, "$index"); fclose($client); }
        }
    }
    $reuse = stream_context_create(["socket" => ["so_reuseport" => true]]);
    $reserved = stream_socket_server("tcp://127.0.0.1:0", flags: STREAM_SERVER_BIND, context: $reuse);
    $own = stream_socket_get_name($reserved, false);
    [$server, $shared] = listen();
    phasync\Workers::run(3, function (int $index) use ($server, $shared, $own, $reuse) {
        phasync::go(answer(...), [stream_socket_server("tcp://$own", context: $reuse), $index]);
        say("up $shared $own");
        answer($server, $index);
    }, 0.0);
');
$program->expect('up');
$program->expect('up');
foreach (explode(' ', $program->expect('up (.*)')) as $address) {
    for ($seen = '', $tries = 0; count_chars($seen, 3) !== '012' && $tries < 5000; $tries++) {
        $seen .= stream_get_contents(stream_socket_client("tcp://$address"));
    }
    echo count_chars($seen, 3), "\n";
}
$program->signal(SIGTERM);
echo $program->finish(), "\n";
?>
--EXPECT--
012
012
0
