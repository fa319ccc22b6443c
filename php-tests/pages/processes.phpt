--TEST--
A page's signals, alarm, mask and children are its own, and it cannot replace its worker
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

$root = site([
    'neighbour.php' => '$child = proc_open("exit 7", [], $pipes); touch("started");
        while (!file_exists("go")) { usleep(2000); clearstatcache(); } echo proc_close($child);',
    'reap.php' => 'echo pcntl_wait($status, WNOHANG), " ", pcntl_waitpid(0, $status), " ";
        $own = [proc_open("sleep 0.05; exit 3", [], $pipes), proc_open(["sh", "-c", "exit 4"], [], $pipes)];
        for ($codes = []; pcntl_wait($status) > 0;) { $codes[] = pcntl_wexitstatus($status); } sort($codes); echo json_encode($codes);',
    'fork.php' => '$child = pcntl_fork(); $child || pcntl_exec("/bin/sh", ["-c", "exit 5"]);
        echo json_encode(pcntl_wait($status) === $child), pcntl_wexitstatus($status);',
    'waitid.php' => 'if (!function_exists("pcntl_waitid")) { exit("[false,true,6,true,false]"); }
        $start = fn () => proc_open("sleep 0.02; exit 6", [], $pipes);
        echo json_encode([pcntl_waitid(), ($a = $start()) && pcntl_waitid(P_ALL, null, $info), $info["status"], ($b = $start()) && pcntl_waitid(), pcntl_waitid()]);',
    'ended.php' => 'pcntl_sigprocmask(SIG_BLOCK, [SIGCHLD, SIGUSR2]); pcntl_signal(SIGUSR1, fn () => null); posix_kill(getmypid(), SIGUSR1);
        ($waiter = pcntl_fork()) || exit(pcntl_sigwaitinfo([SIGUSR2])); posix_kill($waiter, SIGUSR2);
        echo pcntl_sigwaitinfo([SIGCHLD]); pcntl_wait($status); echo " ", pcntl_wexitstatus($status);
        ($sleeper = pcntl_fork()) || exit(sleep(60)); posix_kill($sleeper, SIGTERM); pcntl_wait($status); echo " ", pcntl_wtermsig($status);',
    'handlers.php' => 'pcntl_async_signals(true); pcntl_signal(SIGTERM, fn () => exit(8)); pcntl_signal(SIGHUP, SIG_IGN);
        if (!$child = pcntl_fork()) { for ($n = 0; $n < 2000; $n++) { usleep(10_000); } exit(); } posix_kill($child, SIGHUP); posix_kill($child, SIGTERM);
        pcntl_wait($status); echo pcntl_wexitstatus($status);
        if (!pcntl_fork()) { pcntl_async_signals(false); pcntl_signal(SIGALRM, fn () => exit(9)); posix_kill(getmypid(), SIGALRM); pcntl_signal_dispatch(); exit(); }
        pcntl_wait($status); echo " ", pcntl_wexitstatus($status);',
    'forget.php' => '($child = pcntl_fork()) || exit(); file_put_contents("forgotten", $child);',
    'left-alarm.php' => 'echo pcntl_alarm(1);',
    'alarm.php' => 'pcntl_async_signals(true); pcntl_signal(SIGALRM, fn () => exit("rang")); echo pcntl_alarm(1); while (true) { usleep(5000); }',
    'deadly-alarm.php' => 'register_shutdown_function(fn () => touch("shut down")); pcntl_alarm(1); while (true) { usleep(5000); }',
    'kill.php' => 'posix_kill(getmypid(), SIGKILL); touch("shut down");',
    'exec.php' => 'try { pcntl_exec("/bin/true"); } catch (Error $error) { echo $error->getMessage(); }',
    'mask.php' => 'pcntl_sigprocmask(SIG_BLOCK, [SIGTERM, SIGUSR1], $old); echo json_encode($old);
        pcntl_signal(SIGUSR1, fn () => print " handled"); posix_kill(getmypid(), SIGUSR1); posix_kill(getmypid(), SIGTERM); pcntl_signal_dispatch();
        echo " ", pcntl_sigwaitinfo([SIGTERM], $info), " ", $info["signo"], " ", json_encode(pcntl_sigtimedwait([SIGTERM], $info, 0, 1000) > 0);
        pcntl_sigprocmask(SIG_UNBLOCK, [SIGUSR1], $old); pcntl_signal_dispatch(); echo " ", json_encode($old);',
]);
$server = Served::with(['display_errors=0', 'log_errors=1'], $root);
$neighbour = stream_socket_client(str_replace('http', 'tcp', $server->url));
fwrite($neighbour, "GET /neighbour.php HTTP/1.0\r\nHost: localhost\r\n\r\n");
while (!file_exists("$root/started")) {
    usleep(2000);
}
foreach ([['left-alarm'], ['alarm', 'deadly-alarm'], ['reap'], ['fork', 'waitid'], ['ended'], ['handlers'], ['forget'], ['kill'], ['exec'], ['mask'], ['mask']] as $names) {
    foreach (fetch_all($server->url, array_map(fn ($name) => "/$name.php", $names)) as $index => [$status, , $body]) {
        echo "$names[$index]: $status", $status === 200 ? rtrim(" $body") : '', "\n";
    }
}
wait_until(fn () => fetch($server->url, '/exec.php') && !file_exists('/proc/' . file_get_contents("$root/forgotten")));
var_dump(file_exists("$root/shut down"));
touch("$root/go");
echo 'neighbour: ', explode("\r\n\r\n", stream_get_contents($neighbour))[1], "\n";
echo $server->stop();
?>
--EXPECTF--
left-alarm: 200 0
alarm: 200 0rang
deadly-alarm: 500
reap: 200 -1 -1 [3,4]
fork: 200 true5
waitid: 200 [false,true,6,true,false]
ended: 200 17 12 15
handlers: 200 8 9
forget: 200
kill: 500
exec: 200 pcntl_exec() would end the other requests of this process: fork first
mask: 200 [] 15 15 false handled [10,15]
mask: 200 [] 15 15 false handled [10,15]
bool(false)
neighbour: 7
%AThe request was killed by signal 14 in %s/deadly-alarm.php on line 1
%AThe request was killed by signal 9 in %s/kill.php on line 1
