--TEST--
A child that is forked amid name lookups can look names up, and the parent's lookups go on
--FILE--
<?php
require __DIR__ . '/../support/setup.php';

// More lookups than threads, so that some are queued at the fork, and some at the second.
$code = 'require $argv[1];
    phasync::run(function () {
        $lookups = array_map(fn () => phasync::go(fn () => gethostbyname("localhost")), range(1, 300));
        phasync::sleep(0.2);
        foreach (["amid lookups", "again", "with the threads idle"] as $when) {
            if ($when === "with the threads idle") {
                echo json_encode(array_count_values(array_map(phasync::await(...), $lookups))), "\n";
                gethostbyname("localhost");
            }
            if (($child = pcntl_fork()) === 0) {
                pcntl_alarm(20);
                echo $when, ": ", gethostbyname("localhost"), "\n";
                posix_kill(getmypid(), SIGKILL);
            }
            pcntl_waitpid($child, $status);
        }
    }, timeout: 100);';

// glibc holds its resolver's lock while it reads this file.
$delay = ['-P', '/etc/resolv.conf', '-e', 'trace=openat', '-e', 'inject=openat:delay_enter=1000000'];
$php = php_command('-r', $code, __DIR__ . '/../support/setup.php');
// PHP shows its errors in its output, and strace remarks on threads that end during a delay.
$process = proc_open(['strace', '-f', '--quiet=all', '-o', $trace = tempnam(sys_get_temp_dir(), 'phasync'), ...$delay, ...$php], [1 => ['pipe', 'w'], 2 => ['null']], $pipes);
echo stream_get_contents($pipes[1]);
var_dump(proc_close($process), str_contains(file_get_contents($trace), 'DELAYED'));
unlink($trace);
?>
--EXPECT--
amid lookups: 127.0.0.1
again: 127.0.0.1
{"127.0.0.1":300}
with the threads idle: 127.0.0.1
int(0)
bool(true)
