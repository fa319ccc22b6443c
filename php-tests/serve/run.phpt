--TEST--
phasync run gives each copy of a script what a process of the command line has
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$directory = new_directory();
chdir($directory);
mkdir('bin');
function start(string $code, string ...$flags): Program
{
    file_put_contents('bin/script', "#!/usr/bin/env php\n<?php $code");
    return new Program(Program::command(COMMAND, 'run', ...$flags, ...['bin/script', '-a', '--copies', '--help']));
}
function stop(Program $program): string
{
    $program->said = '';
    $program->signal(SIGTERM);
    return "{$program->finish()} " . json_encode(preg_replace('/^\S+Z \[\d+\] /m', '', $program->said));
}

// Each of these must print what it does under PHP itself, and end as it does there.
$scripts = [
    'surroundings' => 'function f() {} class C {} echo json_encode([PHP_SAPI, php_sapi_name(), $argv, $argc, $_SERVER["argv"], getopt("a"),
        $_SERVER["SCRIPT_NAME"], $_SERVER["PHP_SELF"], isset($_SERVER["SERVER_ADDR"]), getcwd(), __FILE__, __LINE__, headers_list(),
        http_response_code(), ini_get("max_execution_time"), ini_get("memory_limit"), ob_get_level(), function_exists("getallheaders")]);
        fwrite(STDOUT, " out"); fwrite(STDERR, " err"); error_log(" log"); echo $undefined; exit(3);',
    'an exception' => 'register_shutdown_function(fn () => print "shut down\n"); throw new Exception("No");',
    'a fatal error' => 'ini_set("memory_limit", "8M"); @str_repeat("x", 20 << 20);',
    'dispatch' => 'pcntl_signal(SIGUSR1, fn ($n, $info) => print "got $n {$info["signo"]}\n"); posix_kill(getmypid(), SIGUSR1);
        echo "sent\n"; pcntl_signal_dispatch(); pcntl_signal(SIGUSR2, SIG_IGN); posix_kill(getmypid(), SIGUSR2); exit(4);',
    'at once' => 'var_dump(pcntl_async_signals(true), pcntl_async_signals()); pcntl_signal(SIGINT, fn () => throw new Exception("thrown"));
        try { posix_kill(posix_getpid(), SIGINT); echo "late\n"; } catch (Exception $e) { echo $e->getMessage(), "\n"; }
        var_dump(pcntl_alarm(100), pcntl_alarm(0), pcntl_alarm(0), posix_kill(getmypid(), 0)); exit(5);',
    'ticks' => 'declare(ticks=1); pcntl_signal(SIGHUP, fn () => exit(6)); posix_kill(getmypid(), SIGHUP); echo "late\n";',
    'a child' => 'declare(ticks=1); pcntl_signal(SIGHUP, fn () => exit(6)); if (!$child = pcntl_fork()) { for ($n = 0; $n < 2000; $n++) { usleep(10_000); } exit(1); }
        posix_kill($child, SIGHUP); pcntl_wait($status); exit(pcntl_wexitstatus($status) + 3);',
    'an alarm in a sleep' => 'pcntl_async_signals(true); pcntl_signal(SIGALRM, fn () => print "alarm\n"); pcntl_alarm(1); sleep(100); exit(7);',
    'an alarm in a callback' => 'pcntl_async_signals(true); pcntl_signal(SIGALRM, fn () => exit(8)); pcntl_alarm(1);
        try { array_map(function () { while (true); }, [1]); } finally { echo "finally\n"; }',
];
foreach ($scripts as $name => $code) {
    $program = start($code);
    $native = new Program(Program::command('bin/script', '-a', '--copies', '--help'));
    $status = $program->expect('copy 1 exited with code (\d+)');
    $said = preg_replace('/\S+Z \[\d+\] copy.*/s', '', $program->said);
    $isSame = $native->finish() === (int) $status && $native->said === $said;
    echo "$name: ", $isSame ? "the same, and $status" : "$said\nand not\n$native->said", "\n";
    stop($program);
}

echo "-- A copy that is killed goes alone, runs no more code, and is started again\n";
$program = start('
    pcntl_async_signals(true);
    $stops = false;
    pcntl_signal(SIGTERM, function () use (&$stops) { $stops = true; });
    if (@mkdir("first")) {
        register_shutdown_function(fn () => print "shut down\n");
        $object = new class { function __destruct() { echo "destructed\n"; } };
        fclose(STDOUT);
        $big = str_repeat("x", 30 << 20);
        usleep(200_000);
        posix_kill(getmypid(), SIGKILL);
        echo "alive\n";
    }
    fwrite(STDOUT, "id " . getmypid() . (memory_get_usage() < 10 << 20 ? "\n" : " is charged for another\n"));
    while (!$stops) { sleep(100); }
    usleep(100_000);
    echo "finished\n";', '--copies', '4', '--workers=2');
$ids = array_map(fn () => $program->expect('^id (\d+)$'), range(1, 4));
echo count(array_unique($ids)), ' ids in ', count(children_of($program->id)), " workers\n";
echo preg_replace('/^id \d+\n|^\S+Z \[\d+\] copy \d /m', '', $program->said);
echo stop($program), "\n";

echo "-- Without a handler SIGTERM ends it, and --drain ends one that ignores that\n";
$program = start('echo "up\n"; try { fread(($pair = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0))[0], 1); } finally { echo "finally\n"; }');
$program->expect('up');
echo stop($program), "\n";
$program = start('pcntl_signal(SIGTERM, SIG_IGN); echo "up\n"; sleep(100);', '--drain', '0.1');
$program->expect('up');
echo stop($program), "\n";

echo "-- One copy signals another, and SIGUSR2 reaches all\n";
$program = start('pcntl_async_signals(true);
    pcntl_signal(SIGUSR2, fn () => print "paused\n");
    pcntl_signal(SIGINT, fn () => print "interrupted\n");
    if (@mkdir("second")) {
        file_put_contents("id", getmypid());
    } else {
        while (!$id = @file_get_contents("id")) { usleep(1000); }
        posix_kill((int) $id, SIGINT);
    }
    while (true) { sleep(100); }', '--copies=2');
$program->expect('interrupted');
$program->signal(SIGUSR2);
echo $program->expect('paused'), ' ', $program->expect('paused'), ' ', stop($program), "\n";

echo "-- A copy that starts again gets today's code\n";
$program = start('echo "old\n";');
$program->expect('old');
file_put_contents('bin/new', '<?php echo "new\n";');
touch('bin/new', time() - 100);
rename('bin/new', 'bin/script');
echo $program->expect('new'), "\n";
stop($program);

echo "-- Mistakes\n";
foreach ([['--copies', '2'], ['missing'], ['--copies=0', 'bin/script'], ['--workers=2', 'bin/script'], ['--copy=2', 'bin/script']] as $words) {
    echo str_replace($directory, 'DIR', output_of(Program::command(COMMAND, 'run', ...$words))), "\n";
}
?>
--EXPECT--
surroundings: the same, and 3
an exception: the same, and 255
a fatal error: the same, and 255
dispatch: the same, and 4
at once: the same, and 5
ticks: the same, and 6
a child: the same, and 9
an alarm in a sleep: the same, and 7
an alarm in a callback: the same, and 8
-- A copy that is killed goes alone, runs no more code, and is started again
4 ids in 2 workers
was killed by signal 9
0 "finished\nfinished\nfinished\nfinished\n"
-- Without a handler SIGTERM ends it, and --drain ends one that ignores that
0 ""
0 ""
-- One copy signals another, and SIGUSR2 reaches all
paused paused 0 ""
-- A copy that starts again gets today's code
new
-- Mistakes
phasync: Name a PHP script: phasync run --copies 20 artisan queue:work
(exit code 2)
phasync: There is no script missing that can be read, from DIR
(exit code 2)
phasync: --copies must be from 1 to 10000
(exit code 2)
phasync: --workers 2 needs --copies 2 or more: that counts the copies of all
(exit code 2)
phasync: There is no flag --copy. Did you mean --copies?
(exit code 2)
