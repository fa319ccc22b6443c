--TEST--
A wait for a System V semaphore or message queue, or for a blocked signal, parks
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

$key = random_int(1 << 20, 1 << 30);
[$held, $wanted] = [sem_get($key), sem_get($key)];
sem_acquire($held);
phasync::run(fn() => var_dump(sem_acquire($wanted, non_blocking: true)));
disturb('sem_acquire, cancelled', fn() => sem_acquire($wanted), phasync::cancel(...));
disturb('sem_acquire', fn() => sem_acquire($wanted), fn() => sem_release($held));
disturb('sem_acquire, removed', fn() => @sem_acquire($held), fn() => sem_remove($wanted));

$queue = msg_get_queue($key);
$receive = fn() => msg_receive($queue, 0, $type, 100, $message) ? [$type, $message] : false;
disturb('msg_receive, cancelled', $receive, phasync::cancel(...));
disturb('msg_receive', $receive, fn() => msg_send($queue, 7, 'hello'));
msg_set_queue($queue, ['msg_qbytes' => 20]);
msg_send($queue, 1, 'the first');
disturb('msg_send', fn() => msg_send($queue, 2, 'the second'), $receive);
echo json_encode($receive()), "\n";
msg_remove_queue($queue);

pcntl_sigprocmask(SIG_BLOCK, [SIGUSR1]);
$signal = fn() => posix_kill(getmypid(), SIGUSR1);
disturb('pcntl_sigwaitinfo, cancelled', fn() => pcntl_sigwaitinfo([SIGUSR1]), phasync::cancel(...));
disturb('pcntl_sigwaitinfo', fn() => [pcntl_sigwaitinfo([SIGUSR1], $info), $info['signo']] === [SIGUSR1, SIGUSR1], $signal);
disturb('pcntl_sigtimedwait', fn() => pcntl_sigtimedwait([SIGUSR1], $info, 60) === SIGUSR1, $signal);
phasync::run(function () {
    [$start, $result] = [hrtime(true), pcntl_sigtimedwait([SIGUSR1], $info, 0, 30_000_000)];
    echo 'times out: ', json_encode($result <= 0 && hrtime(true) - $start >= 30_000_000), "\n";
    echo 'parks for a signal that is not blocked: ', json_encode(parks(fn() => pcntl_sigtimedwait([SIGUSR2], $info, 0, 10_000_000))), "\n";
});
?>
--EXPECT--
bool(false)
sem_acquire, cancelled: phasync\CancelledException: The coroutine was cancelled
sem_acquire: true
sem_acquire, removed: false
msg_receive, cancelled: phasync\CancelledException: The coroutine was cancelled
msg_receive: [7,"hello"]
msg_send: true
[2,"the second"]
pcntl_sigwaitinfo, cancelled: phasync\CancelledException: The coroutine was cancelled
pcntl_sigwaitinfo: true
pcntl_sigtimedwait: true
times out: true
parks for a signal that is not blocked: false
