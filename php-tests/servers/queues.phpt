--TEST--
Laravel's and Symfony's own queue workers run as copies, and lose no job to a kill, a timeout or a restart
--FILE--
<?php
require __DIR__ . '/../support/servers.php';
require __DIR__ . '/../support/Served.php';
require __DIR__ . '/../support/laravel.php';

chdir(__DIR__ . '/../apps/queues');
$redis = connect_redis();
$jobs = (int) (getenv('QUEUE_JOBS') ?: 2000);
putenv('APP_RETRY_AFTER=3');
$workers = [
    'artisan' => ['queue:work', '--quiet', '--sleep=1', '--tries=0', '--max-jobs=100'],
    'console' => ['messenger:consume', 'async', '--quiet', '--sleep=0.05', '--limit=100'],
];
foreach ($workers as $script => $arguments) {
    putenv('APP_QUEUE=' . $queue = $script . getmypid());
    $push = fn(string ...$names) => print output_of(Program::command($script, 'push', ...$names));
    $done = fn() => $redis->hLen("$queue:done");
    $run = fn() => new Program(Program::command(COMMAND, 'run', '--copies=12', '--workers=2', $script, ...$arguments));

    $push('exits', 'exhausts', (string) $jobs);
    $program = $run();
    wait_until(fn() => $done() > $jobs / 4);
    posix_kill(children_of($program->id)[0], SIGKILL);
    wait_until(fn() => $done() > $jobs / 2);
    $program->signal(SIGTERM);
    $program->finish();
    $said = $program->said;
    $program = $run();
    wait_until(fn() => $done() === $jobs + 2);
    // Only the six that the kill has cut short may have run twice.
    echo "$script: all done, ", array_sum($redis->hVals("$queue:done")) <= $jobs + 2 + 6 ? 'once' : 'too often', "\n";
    preg_match_all('/copy \d+ (.*)/', $said . $program->readSoFar(), $ends);
    $ends = array_diff($ends[1], ['was killed by signal 15']);
    sort($ends);
    echo implode(', ', $ends), "\n";

    $push('waits');
    wait_until(fn() => $redis->hExists("$queue:started", 'waits'));
    $program->signal(SIGTERM);
    usleep(200_000);
    $redis->lPush("$queue:gate", 'open');
    echo 'SIGTERM: ', $program->finish(), ', and the job in hand was done ', $redis->hGet("$queue:done", 'waits'), " time\n";
}

putenv('APP_RETRY_AFTER=90');
putenv('APP_QUEUE=' . $queue = 'timeouts' . getmypid());
echo output_of(Program::command('artisan', 'push', 'sleeps', 'spins', '--timeout=1'));
echo output_of(Program::command('artisan', 'push', 'waits'));
$program = new Program(Program::command(COMMAND, 'run', '--copies=3', 'artisan', 'queue:work', '--quiet', '--sleep=1'));
echo $program->expect('copy \d (.*)'), ', ', $program->expect('copy \d (.*)'), "\n";
// On a busy machine the third copy may still be booting, and SIGTERM would rightly leave its job in the queue.
wait_until(fn() => $redis->hExists("$queue:started", 'waits'));
$redis->lPush("$queue:gate", 'open');
$program->signal(SIGTERM);
$program->finish();
preg_match_all('/^(\w+) has failed with \S+(MaxAttemptsExceeded|TimeoutExceeded)/m', $program->said, $failed);
sort($failed[1]);
echo 'failed: ', json_encode($failed[1]), ', done: ', json_encode($redis->hKeys("$queue:done")), "\n";
?>
--EXPECT--
artisan: all done, once
exited with code 255, exited with code 3
SIGTERM: 0, and the job in hand was done 1 time
console: all done, once
exited with code 255, exited with code 3
SIGTERM: 0, and the job in hand was done 1 time
was killed by signal 9, was killed by signal 9
failed: ["sleeps","spins"], done: ["waits"]
