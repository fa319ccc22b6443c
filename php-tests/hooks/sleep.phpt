--TEST--
The sleep functions park, and are never early
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

$timed = static function (Closure $sleep, float $least): Closure {
    return static function () use ($sleep, $least): array {
        meanwhile();
        $start = hrtime(true);
        return [$sleep(), (hrtime(true) - $start) / 1e9 >= $least ? 'in time' : 'early'];
    };
};
compare('sleep', $timed(fn () => sleep(1), 1));
compare('usleep', $timed(fn () => usleep(20_000), 0.02));
compare('time_nanosleep', $timed(fn () => time_nanosleep(0, 20_000_000), 0.02));
compare('time_sleep_until', $timed(fn () => time_sleep_until(microtime(true) + 0.5), 0.499));
compare('a negative time', $timed(fn () => usleep(-1), 0));
compare('too many nanoseconds', $timed(fn () => time_nanosleep(0, 2_000_000_000), 0));
compare('a time in the past', $timed(fn () => time_sleep_until(1.0), 0));

disturb('cancelled', fn () => sleep(1000), phasync::cancel(...));
disturb('cancelled after years', fn () => time_nanosleep(PHP_INT_MAX, 0), phasync::cancel(...));

pcntl_async_signals(true);
pcntl_signal(SIGUSR1, fn () => print "handler\n");
disturb('a signal does not cut it short', fn () => time_nanosleep(0, 50_000_000), fn () => posix_kill(getmypid(), SIGUSR1));
?>
--EXPECT--
sleep parks: [0,"in time"]
usleep parks: [null,"in time"]
time_nanosleep parks: [true,"in time"]
time_sleep_until parks: [true,"in time"]
a negative time does not park: ValueError: usleep(): Argument #1 ($microseconds) must be greater than or equal to 0
too many nanoseconds does not park: ValueError: Nanoseconds was not in the range 0 to 999 999 999 or seconds was negative
a time in the past does not park: [false,"in time"] [time_sleep_until(): Argument #1 ($timestamp) must be greater than or equal to the current time]
cancelled: phasync\CancelledException: The coroutine was cancelled
cancelled after years: phasync\CancelledException: The coroutine was cancelled
handler
a signal does not cut it short: true
