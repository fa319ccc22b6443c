--TEST--
mail() and pcntl_waitid() park, and a command inherits no pipe of an earlier one
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

$outer = popen('cat', 'w');
$pipes = fn () => shell_exec('ls -l /proc/self/fd | grep -c "pipe:\[' . fstat($outer)['ino'] . '\]"');
echo 'outside: ', $pipes(), 'inside: ', phasync::run($pipes);
pclose($outer);

// The mailer reads nothing until another coroutine has run, and the message is more than a pipe holds.
[$gate, $letter] = [fifo(), temporary_path()];
echo run_php(sprintf('phasync::run(function () {
    $sender = phasync::go(fn () => mail("to@localhost", "subject", str_repeat("body\n", 100_000)));
    file_put_contents(%s, "0\n");
    var_dump(phasync::await($sender), substr_count(file_get_contents(%s), "body\n"));
    $sender = phasync::go(fn () => @mail("to@localhost", "subject", "body"));
    file_put_contents(%1$s, "1\n");
    var_dump(phasync::await($sender));
}, timeout: 60);', var_export($gate, true), var_export($letter, true)), '-d', "sendmail_path='read status <$gate; cat >$letter; exit \$status'")[0];

// PHP 8.4 has added it.
phasync::run(function () {
    $process = proc_open('read line; exit 7', [['pipe', 'r']], $pipes);
    $wait = fn () => function_exists('pcntl_waitid')
        ? [pcntl_waitid((string) P_PID, proc_get_status($process)['pid'], $info), $info['status']]
        : [pcntl_waitpid((string) proc_get_status($process)['pid'], $status) > 0, pcntl_wexitstatus($status)];
    disturb('a cancelled wait', $wait, phasync::cancel(...));
    disturb('a wait', $wait, fn () => fclose($pipes[0]));
});
?>
--EXPECT--
outside: 0
inside: 0
bool(true)
int(100000)
bool(false)
a cancelled wait: phasync\CancelledException: The coroutine was cancelled
a wait: [true,7]
