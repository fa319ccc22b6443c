--TEST--
A job that is stopped by a timeout can still record its failure, for a short time
--FILE--
<?php
require __DIR__ . '/../support/servers.php';

$name = 'failed' . getmypid();
[$db, $redis] = [new PDO(dsn('pgsql')), connect_redis()];
$db->exec("CREATE TABLE $name (job TEXT)");
$slow = 'SELECT pg_sleep(60)';
$jobs = [
    'sleeps' => fn() => sleep(60),
    'spins' => function () { while (true); },
    'queries' => fn() => (new PDO(dsn('pgsql')))->query($slow),
];
foreach ($jobs as $job => $work) {
    $redis->lPush($name, $job);
    // As a framework's worker does: it takes the job off its queue first.
    $process = function () use ($job, $work, $redis, $name) {
        try {
            $work();
        } catch (Throwable $error) {
            $redis->lRem($name, $job, 1);
            (new PDO(dsn('pgsql')))->exec("INSERT INTO $name SELECT '$job' FROM pg_sleep(0.01)");
            throw $error;
        }
    };
    echo $job, ': ', strtok(outcome(fn() => phasync::run($process, timeout: 0.05)), ':'), "\n";
}
echo 'queued: ', $redis->lLen($name), ', failed: ', json_encode($db->query("SELECT job FROM $name")->fetchAll(PDO::FETCH_COLUMN)), "\n";
$db->exec("DROP TABLE $name");

disturb('before it knows', function () use ($db) {
    phasync::shield(fn() => phasync::sleep(0.001));
    return $db->query('SELECT pg_sleep(0.5)')->rowCount();
}, phasync::cancel(...));
$db = new PDO(dsn('pgsql'));
disturb('a slow clean-up', function () use ($db, $slow) {
    try {
        sleep(60);
    } finally {
        $db->query($slow);
    }
}, phasync::cancel(...));
?>
--EXPECT--
sleeps: phasync\TimeoutException
spins: phasync\TimeoutException
queries: phasync\TimeoutException
queued: 0, failed: ["sleeps","spins","queries"]
before it knows: phasync\CancelledException: The coroutine was cancelled
a slow clean-up: phasync\CancelledException: The coroutine was cancelled
