--TEST--
The command: its help, its addresses, and what it says when it cannot start
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$directory = new_directory();
$run = fn (string ...$arguments) => say(strtr(output_of(Program::command(COMMAND, ...$arguments)), ["$directory/" => '', "\n" => ' ']));
file_put_contents($app = "$directory/app.php", '<?php return fn ($request) => new phasync\Http\Response(json_encode(
    [$request->ip(), preg_replace("/\d+$/", "", $request->local() ?? ""), opcache_is_script_cached(__FILE__), ini_get("precision")]));');

// The manual has each flag with its default.
$help = output_of(Program::command(COMMAND, 'serve', '--help-all'));
preg_match_all('/^  (--\S+)(?:(?!\n  --|\n\n).)*?(?:\(default: ([^\n]*)\))?$(?!\n   )/ms', strstr($help, 'Of top and dump', true), $flags, PREG_SET_ORDER | PREG_UNMATCHED_AS_NULL);
$manual = strstr(file_get_contents(__DIR__ . '/../../docs/serve.md'), '## Flags');
foreach ($flags as [, $flag, $default]) {
    preg_match('/^\| `' . preg_quote($flag) . '[ `][^|]*\| (.*?) \|/m', $manual, $row) && strtr($row[1], ['`' => '']) === ($default ?? 'none') || say("$flag: $default");
}
say('every flag: ' . json_encode(count($flags) === (new ReflectionMethod(phasync\Http\Options::class, '__construct'))->getNumberOfParameters()));
say('the short help: ' . json_encode(preg_match_all('/^  --/m', output_of(Program::command(COMMAND, 'serve', '--help'))) < count($flags) - 15));
say(strtr(output_of(['env', 'PHASYNC_MAX_BODY=lots', ...Program::command(COMMAND, 'serve', $app)]), "\n", ' '));

$run('--version');
preg_match('/extension=(\S+)/', getenv('PHASYNC_TEST_SETTINGS'), $module);
symlink($module[1], ($installed = new_directory()) . '/phasync.so');
echo 'installed, and not turned on: ', output_of([PHP_BINARY, '-n', '-d', "extension_dir=$installed", COMMAND, '--version']);
$run('serve');
$run('sevre', $app);
$run('serve', "$directory/absent.php");
foreach ([['--wrokers', '2'], ['--workers'], ['--workers', 'many'], ['--workers=-1'], ['--max-body', '10X'], ['--listen', 'a:b'], ['--listen', 'https://127.0.0.1:0'], ['--trusted-proxy', 'any'], ['--topics', 'x'], ['--static', 'absent'], ['--follow-link', 'a'], ['--static', $directory, '--follow-link', 'a'], ['-d', 'a=1'], ['--access-log', "$directory/no/log"]] as $flags) {
    $run('serve', $app, ...in_array('--listen', $flags) ? [] : ['--listen', '0'], ...$flags);
}
[$taken, $address] = listen();
$run('serve', $app, '--listen', $address);
foreach (['return (', 'echo "";', 'throw new Exception("no database");', 'function a() {} function a() {}', 'exit;'] as $code) {
    file_put_contents("$directory/wrong.php", "<?php $code");
    $run('serve', "$directory/wrong.php", '--listen', '0');
}
mkdir("$directory/public");
touch("$directory/public/index.php");
$run('serve', "$directory/public/index.php", '--listen', '0');
$run('serve', $directory, '--listen', $address);
say(strtr(output_of([PHP_BINARY, '-n', '-d', "extension_dir=$directory", COMMAND, 'serve', $app]), "\n", ' '));

$server = new Program(Program::command('-d', 'precision=7', COMMAND, 'serve', "--listen=unix:$directory/socket", $app, '--listen', '0', '--listen', '[::1]:0', '--listen', 'localhost:0'));
foreach (range(1, 4) as $_) {
    $url = $server->expect('Listening on (\S+)');
    say(reply(ask(connect(strtr($url, ['http:' => 'tcp:', 'unix:' => 'unix://'])), '/')));
}
say('a worker for each core: ' . json_encode(count(children_of($server->id)) === (int) shell_exec('nproc')));
$run('serve', $app, '--listen', "$directory/socket");
$server->signal(SIGINT);
say($server->finish() . ' ' . json_encode(file_exists("$directory/socket")));

// As systemd passes a socket.
$command = ['sh', '-c', 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@"', 'sh', ...Program::command(COMMAND, 'serve', $app, '--workers', '1')];
$process = proc_open($command, [1 => ['pipe', 'w'], 3 => $taken], $pipes);
say(json_encode(fgets($pipes[1]) === "Listening on http://$address\n") . ' ' . reply(ask(connect("tcp://$address"), '/')));
proc_terminate($process);
say((string) proc_close($process));
?>
--EXPECTF--
every flag: true
the short help: true
phasync: PHASYNC_MAX_BODY takes a size such as 65536, 64K or 10M, not "lots" (exit code 2)
phasync %d.%d.%d, PHP 8.%s
installed, and not turned on: phasync %d.%d.%d, PHP 8.%s
phasync: Name one file that returns a handler, or one directory: phasync serve app.php (exit code 2)
phasync: There is no command sevre. Try: phasync serve app.php (exit code 2)
phasync: Cannot read absent.php: name a file that returns a handler, or a directory (exit code 1)
phasync: There is no flag --wrokers. Did you mean --workers? (exit code 2)
phasync: --workers needs a value: --workers N (exit code 2)
phasync: --workers takes a whole number, not "many" (exit code 2)
phasync: --workers must be from 0 to 1024 (exit code 2)
phasync: --max-body takes a size such as 65536, 64K or 10M, not "10X" (exit code 2)
phasync: --listen takes HOST:PORT, PORT, :PORT, [::1]:PORT or unix:PATH, not "a:b" (exit code 2)
phasync: --listen https://... needs --tls-cert (exit code 2)
phasync: --trusted-proxy takes an address, a network such as 10.0.0.0/8, or unix, not "any" (exit code 2)
phasync: --topics takes redis://[[USER]:PASSWORD@]HOST[:PORT][?prefix=NAME], or the same with rediss (exit code 2)
phasync: --static takes a directory, and absent is none (exit code 1)
phasync: --follow-link is for a document root: a directory, or --static (exit code 2)
phasync: --follow-link takes a link, such as uploads, and a is none (exit code 1)
phasync: -d and -c are options of PHP. Give them so: php -d NAME=VALUE "$(command -v phasync)" serve ... (exit code 2)
phasync: Cannot write the access log no/log: No such file or directory (os error 2) (exit code 1)
phasync: Cannot listen on 127.0.0.1:%d: the port is already in use. Stop what uses it, or pick another with --listen (exit code 1)
phasync: wrong.php has failed with ParseError: Unclosed '(' in wrong.php:1 (exit code 1)
phasync: wrong.php must return a handler, such as fn (Request $request) => new Response('Hello'), and returns nothing (exit code 1)
phasync: wrong.php has failed with Exception: no database in wrong.php:1 (exit code 1)
%sphasync: Worker 0 had a fatal error: Cannot redeclare%sa() (previously declared in wrong.php:1) in wrong.php:1 (exit code 1)
phasync: Worker 0 called exit() (exit code 1)
phasync: public/index.php must return a handler, %s. To serve it as PHP-FPM would, name its directory (exit code 1)
phasync: This serves every file of the project. Did you mean public? phasync: Cannot listen on %s
phasync: The server needs the phasync extension, which is not loaded. %s -d extension=%sphasync.so (exit code 1)
200 [null,"",true,"7"]
200 ["127.0.0.1","127.0.0.1:",true,"7"]
200 ["::1","[::1]:",true,"7"]
200 [%s,true,"7"]
a worker for each core: true
phasync: Cannot listen on socket: it is in use. Stop what uses it, or pick another with --listen (exit code 1)
0 false
true 200 ["127.0.0.1","127.0.0.1:",true,"14"]
0
