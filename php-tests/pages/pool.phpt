--TEST--
The pool reuses its processes up to a limit, loses one request to a crash, streams, and leaves nothing behind
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

/** The master's id, and those of its processes. */
function pool_of(Served $server): array
{
    $isMaster = fn($id) => @file_get_contents("/proc/$id/comm") === "phasync-master\n";
    $masters = array_values(array_filter($server->workers(), $isMaster));
    return [$masters[0] ?? null, array_merge(...array_map(children_of(...), $masters))];
}

$root = site([
    'id.php' => 'usleep($_GET["wait"] ?? 0); echo getmypid();',
    'about.php' => 'echo json_encode([PHP_SAPI, defined("STDIN"), function_exists("cli_set_process_title"), ini_get("max_execution_time"),
        ini_get("memory_limit"), ini_get("html_errors"), getallheaders()["Host"], spl_autoload_functions(), (int) shell_exec("ls -l /proc/self/fd | grep -v \" [012] ->\" | grep -c socket:")]);',
    'library.php' => 'echo json_encode(phasync::all([fn() => usleep(1000) ?? "a", fn() => new phasync\RateLimiter(1) ? "b" : ""]));',
    'crash.php' => 'isset($_GET["late"]) && (print "begun") && flush(); posix_kill(getmypid(), SIGSEGV);',
    'spin.php' => 'ini_set("display_errors", 0); set_time_limit(1); while (true);',
    'memory.php' => 'ini_set("display_errors", 0); str_repeat("x", 200 << 20);',
    'early.php' => 'echo "done"; fastcgi_finish_request(); while (!file_exists("go")) usleep(1000); error_log("after the reply");',
    'endless.php' => 'register_shutdown_function(fn() => error_log("aborted: " . connection_aborted()));
        for ($sent = 0; true; $sent++) { file_put_contents("sent", "x", FILE_APPEND); echo str_repeat("x", 1 << 20); }',
    'upload.php' => 'echo md5_file($_FILES["file"]["tmp_name"]);',
    'fork.php' => '$child = pcntl_fork(); $child && pcntl_wait($status); echo $child ? "parent" : "child";',
    'slow.php' => 'error_log("began"); while (!file_exists("stopping")) usleep(1000); usleep(100_000); echo "finished";',
]);
$server = Served::with(['log_errors=1', 'output_buffering=0', 'upload_max_filesize=8M'], $root, '--isolation=process', '--max-processes=3');
say('before the first page: ' . json_encode(pool_of($server)));
say('one at a time: ' . count(array_unique(array_map(fn() => $server->get('/id.php'), range(1, 5)))));
$replies = fetch_all($server->url, array_fill(0, 9, '/id.php?wait=200000'));
say('nine at once: ' . count(array_unique(array_column($replies, 2))) . ' ' . implode(array_unique(array_column($replies, 0))));
array_map(fn($page) => say($server->get("/$page.php")), ['about', 'library', 'library', 'fork', 'fork']);
$text = random_bytes(6 << 20);
say('upload: ' . json_encode(fetch($server->url, '/upload.php', [CURLOPT_POSTFIELDS => ['file' => new CURLStringFile($text, 'a')]])[2] === md5($text)));

$beside = $server->ask('/id.php?wait=300000');
say($server->get('/crash.php') . ', beside it ' . substr(reply($beside), 0, 3));
say($server->program->expect('GET /crash.php from 127.0.0.1: (.*)'));
say($server->curl('/crash.php?late'));
say($server->get('/spin.php') . $server->program->expect('(Maximum execution time of \d+)'));
say($server->get('/memory.php') . $server->program->expect('(Allowed memory size of \d+)'));
say($server->get('/early.php'));
touch("$root/go");
say($server->program->expect('GET /early.php from 127.0.0.1: (.*)'));

$client = $server->ask('/endless.php');
wait_until(fn() => file_exists("$root/sent"));
usleep(300_000);
say('a client that does not read holds its page back: ' . json_encode(filesize("$root/sent") < 40));
fclose($client);
say($server->program->expect('aborted: \d'));

[$master, $processes] = pool_of($server);
array_map(fn($id) => posix_kill($id, SIGSTOP), $processes);
$client = $server->ask('/id.php');
usleep(100_000);
array_map(fn($id) => posix_kill($id, SIGKILL), $processes);
say('after its idle processes were killed: ' . substr(reply($client), 0, 3));
posix_kill($master, SIGKILL);
$server->program->expect('The master of the pool');
say('after the master was killed: ' . substr($server->get('/id.php'), 0, 3));

[$master, $processes] = pool_of($server);
$server->program->signal(SIGHUP);
wait_until(fn() => !is_running($master));
say('after a reload: ' . substr($server->get('/id.php'), 0, 3) . ' ' . json_encode(array_filter($processes, is_running(...))));

$client = $server->ask('/slow.php');
$server->program->expect('began');
[$master, $processes] = pool_of($server);
array_map(fn($id) => posix_kill($id, SIGTERM), [$server->program->id, $master, ...$processes]);
touch("$root/stopping");
say(substr(reply($client), 0, 12) . ', exit code ' . $server->program->finish());

foreach (['1', '0'] as $workers) {
    unlink("$root/stopping");
    $server = new Served($root, '--isolation=process', '--workers', $workers);
    $client = $server->ask('/slow.php');
    $server->program->expect('began');
    [$master, $processes] = pool_of($server);
    $server->program->signal(SIGKILL);
    wait_until(fn() => !array_filter([$master, ...$processes], is_running(...)));
    say("$workers workers, killed: " . count($processes) . ' process has ended');
    touch("$root/stopping");
}

$user = unprivileged();
$server = new Served(site(['index.php' => 'echo posix_getpwuid(posix_getuid())["name"], " ", json_encode(in_array(0, posix_getgroups(), true));']), '--isolation=process', "--user=$user");
say("as the workers' user: " . str_replace($user, 'USER', $server->get('/')) . $server->stop());
?>
--EXPECTF--
before the first page: [null,[]]
one at a time: 1
nine at once: 3 200
200 ["phasync",false,false,"30","128M","1","test",[],0]
200 ["a","b"]
200 ["a","b"]
200 parent
200 parent
upload: true
502 Bad Gateway, beside it 200
The page's process (%d) was killed by signal 11
begun(exit code %d)
500 Maximum execution time of 1
500 Allowed memory size of 134217728
200 done
after the reply
a client that does not read holds its page back: true
%saborted: 1
after its idle processes were killed: 200
after the master was killed: 200
after a reload: 200 []
200 finished, exit code 0
1 workers, killed: 1 process has ended
0 workers, killed: 1 process has ended
as the workers' user: 200 USER false
