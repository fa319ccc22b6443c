--TEST--
phasync.warn_blocking logs each place that holds up the loop once, with its reason
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

$program = 'phasync::run(function () {
    set_error_handler(fn () => print("BUT A HANDLER HEARD OF IT\n"));
    usleep(700_000);
    ini_set("phasync.disable_hooks", "sleep");
    foreach ([1, 2] as $_) { array_map(fn () => usleep(400_000), [1]); }
    ini_restore("phasync.disable_hooks");
    error_log("It waits for its mailer", 1, "nobody");
    pcntl_signal(SIGUSR1, fn () => time_nanosleep(0, 400_000_000));
    posix_kill(getmypid(), SIGUSR1);
    pcntl_signal_dispatch();
    echo (new ArrayObject([1, 2]))->count(), strtoupper(...)("!\n");
});
usleep(400_000);';
$settings = ['-d', 'error_log=', '-d', 'sendmail_path=sleep 0.4'];
$tidy = fn (array $ran) => preg_replace(['/\d+\.\d+ s/', '~/\S+:~U'], ['N s', 'FILE:'], $ran[0]);
echo $logged = $tidy(run_php($program, '-d', 'phasync.warn_blocking=0.3', ...$settings));
var_dump($tidy(run_php('ini_set("phasync.warn_blocking", 0.3);' . $program, ...$settings)) === $logged);
echo 'by default: ', run_php($program, ...$settings)[0];
foreach (['Off', 'On', '1', '-1', '10ms'] as $value) {
    echo "$value: ", outcome(fn () => ini_set('phasync.warn_blocking', $value) !== false), "\n";
}
?>
--EXPECT--
phasync: usleep() held up the loop for N s in FILE:5: phasync.disable_hooks has turned its hook off
phasync: error_log() held up the loop for N s in FILE:7: it has no hook: it computes, or waits where phasync cannot see
phasync: time_nanosleep() held up the loop for N s in FILE:8: PHP allows no switch of coroutines there, as in a signal handler or under the collector
2!
bool(true)
by default: 2!
Off: true
On: true
1: true
-1: false [phasync.warn_blocking must be a number of seconds such as 0.1, or Off, not "-1"]
10ms: false [phasync.warn_blocking must be a number of seconds such as 0.1, or Off, not "10ms"]
