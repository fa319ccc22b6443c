--TEST--
The tutorial works when it is followed from top to bottom
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

// A ```php block is saved under the name in its first line, a ```sh block starts a server, and each command of a ```console
// block must print the lines that follow it. `curl -N` is left running, as in another terminal.
preg_match_all('/^```(\w+)\n(.*?)^```/ms', file_get_contents(__DIR__ . '/../../docs/tutorial.md'), $blocks, PREG_SET_ORDER);
$share = new_directory();
symlink(realpath(__DIR__ . '/../../php'), "$share/phasync");
chdir(new_directory());
$php = implode(' ', array_map(escapeshellarg(...), Program::command('-d', "include_path=$share")));
[$addresses, $servers, $open, $watcher] = [[], [], [], null];

foreach ($blocks as [, $kind, $text]) {
    if ($kind === 'php') {
        $name = substr(strtok($text, "\n"), strlen('<?php // '));
        $old = $watcher === null ? [] : children_of($watcher);
        file_put_contents("$name.new", strtr($text, $addresses));
        rename("$name.new", $name);
        wait_until(fn() => array_filter($old, is_running(...)) === []);
    } elseif ($kind === 'sh') {
        preg_match('/^phasync serve (\S+)(?: --listen (\d+))?(.*)$/', $text, $words);
        $servers[$words[1]] = new Program(Program::command(COMMAND, 'serve', $words[1], '--listen', '0', ...array_filter(explode(' ', $words[3]))));
        $addresses['localhost:' . ($words[2] ?: 8080)] = $servers[$words[1]]->expect('Listening on http://(\S+)');
        $watcher = str_contains($text, '--watch') ? $servers[$words[1]]->id : $watcher;
    }
    foreach ($kind === 'console' ? array_slice(preg_split('/^\$ /m', $text), 1) : [] as $step) {
        [$typed, $expected] = explode("\n", $step, 2);
        $command = ['sh', '-c', 'exec ' . preg_replace(['/^php /', '/^curl /'], ["$php ", "curl -s --noproxy '*' "], strtr($typed, $addresses))];
        if (str_starts_with($typed, 'curl -N')) {
            $open[] = [$program = new Program($command), $typed, $expected];
            $program->expect('.');
        } else {
            $output = output_of($command);
            say(rtrim($output) === rtrim($expected) ? 'ok: ' . substr($typed, 0, 33) : "$typed prints:\n$output");
        }
    }
}
foreach ($open as [$program, $typed, $expected]) {
    $program->expect('^data');
    say(rtrim($program->said) === rtrim($expected) ? "ok: $typed" : "$typed prints:\n$program->said");
}
foreach (array_reverse($servers) as $server) {
    $server->signal(SIGTERM);
    say('exit code ' . $server->finish());
}
?>
--EXPECT--
ok: php fetch.php
ok: php -r 'require "phasync/autoload
ok: curl -X POST localhost:8080/check
ok: php -r '(new PDO("sqlite:board.db
ok: curl -X POST localhost:8080/check
ok: curl localhost:8080/history
ok: curl -X POST localhost:8080/check
ok: curl -N localhost:8080/events
exit code 0
exit code 0
