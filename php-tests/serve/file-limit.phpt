--TEST--
At the open-file limit the server backs off, keeps its connections, and recovers
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

file_put_contents($app = new_directory() . '/app.php', '<?php return fn () => new phasync\Http\Response("ok");');
foreach ([['--max-connections', '1000'], []] as $flags) {
    $command = Program::command(COMMAND, 'serve', $app, '--listen', '0', '--workers', '1', ...$flags);
    $server = new Program(['sh', '-c', 'ulimit -n 64 && exec "$@"', 'sh', ...$command]);
    $address = 'tcp://' . $server->expect('Listening on http://(\S+)');
    $clients = array_map(fn () => ask(connect($address), '/'), range(1, 150));
    say($server->expect('(Cannot accept.*)'));
    say(reply($clients[0]) . ', ' . reply(ask($clients[0], '/')) . ', the last waits: ' . json_encode(!has_reply($clients[149])));
    for ($replies = []; count($clients) > 1;) {
        $replies[] = reply($clients[1]);
        array_splice($clients, 1, 1);
    }
    say(json_encode(array_count_values($replies)));
    $clients = [];
    $server->signal(SIGTERM);
    say($server->finish() . ', said ' . substr_count($server->said, 'Cannot accept') . ' time');
}
?>
--EXPECTF--
Cannot accept connections for now: Too many open files%s
200 ok, 200 ok, the last waits: true
{"200 ok":149}
0, said 1 time
Cannot accept connections for now: there are %d already%s
200 ok, 200 ok, the last waits: true
{"200 ok":149}
0, said 1 time
