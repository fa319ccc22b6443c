--TEST--
The manual's queue worker does each job once, sets aside one that fails, and finishes those in hand at SIGTERM
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

putenv('REDIS_PORT=' . getenv('PHASYNC_REDIS_PORT'));
$redis = new Redis();
$redis->connect('127.0.0.1', (int) getenv('REDIS_PORT'));
$redis->del('jobs', 'jobs:running', 'jobs:failed');
$redis->lPush('jobs', 'no JSON', ...array_map(fn($n) => json_encode(['name' => "job $n"]), range(1, 2000)));

$directory = site(['worker.php' => recipe('queue', 'jobs')]);
symlink(realpath(__DIR__ . '/../../php'), "$directory/phasync");
$worker = new Program(Program::command("$directory/worker.php"));
$worker->expect('job 30 is done');
$worker->signal(SIGTERM);
say('exit code ' . $worker->finish());

$done = preg_grep('/^job \d+ is done$/', explode("\n", $worker->said));
var_dump(count($done) < 2000, $done === array_unique($done), count($done) + $redis->lLen('jobs'));
say(json_encode([$redis->lRange('jobs:running', 0, -1), $redis->lRange('jobs:failed', 0, -1)]));
echo implode("\n", array_diff(explode("\n", $worker->said), $done));
$redis->del('jobs', 'jobs:failed');
?>
--EXPECT--
exit code 0
bool(true)
bool(true)
int(2000)
[[],["no JSON"]]
A job has failed: Syntax error
