--TEST--
SIGTERM and SIGINT drain, the deadline holds, and no worker outlives its supervisor
--FILE--
<?php
require __DIR__ . '/../../support/Program.php';

function start(string $main, float $drain, string $before = ''): array
{
    $program = Program::ofCode("$before
        phasync\\Workers::run(2, function () { say('up ' . getmypid()); $main }, $drain);
        say('returned');");
    return [$program, (int) $program->expect('up (\d+)'), (int) $program->expect('up (\d+)')];
}

function finish(string $title, Program $program): void
{
    $status = $program->finish();
    $lines = preg_replace('/\d+ \(process \d+\)/', 'N', preg_grep('/^up |^$/', explode("\n", $program->said), PREG_GREP_INVERT));
    sort($lines);
    echo "$title: $status, ", json_encode(array_count_values($lines)), "\n";
}

$graceful = '
    $stop = phasync::waitGroup();
    $stop->add();
    phasync::go(function () use ($stop) { $stop->await(); phasync::sleep(0.1); say("finished"); });
    try { phasync::sleep(60); } finally { $stop->done(); }';

[$program] = start($graceful, 30);
$program->signal(SIGTERM);
finish('SIGTERM', $program);

$program = Program::ofCode('phasync\Workers::run(4, function () { say("up 0"); phasync::sleep(60); });', '-d', 'disable_functions=posix_kill');
array_map($program->expect(...), ['up', 'up', 'up', 'up']);
$program->signal(SIGTERM);
finish('without posix', $program);

[$program] = start($graceful, 30, 'posix_setsid();');
posix_kill(-$program->id, SIGINT);
finish('SIGINT to the group', $program);

[$program, $worker] = start($graceful, 30);
posix_kill($worker, SIGTERM);
$program->expect('^up');
$program->signal(SIGTERM);
finish('one worker is stopped, and replaced', $program);

[$program] = start('phasync::go(fn () => phasync::sleep(60));', 0.1);
$program->signal(SIGTERM);
echo 'a coroutine that waits too long: ', $program->finish(), "\n";

$program = Program::ofCode('phasync::run(function () {
    phasync::go(fn () => phasync\Workers::run(8, fn () => phasync::sleep(60), 20));
    posix_kill(getmypid(), SIGTERM);
});');
finish('while they start', $program);

$hog = '(#[phasync\Uninterruptible] function () { while (true) {} })();';
[$program] = start($hog, 0.1);
$start = hrtime(true);
$program->signal(SIGTERM);
finish('a hog', $program);
var_dump(hrtime(true) - $start > 0.1e9);

foreach ([$graceful, $hog] as $main) {
    [$program, $first, $second] = start($main, 60);
    wait_until(fn () => str_contains(file_get_contents("/proc/$program->id/stat"), ') S '));
    $program->signal(SIGKILL);
    wait_until(fn () => !is_running($first) && !is_running($second));
    echo "no orphan\n";
}
?>
--EXPECT--
SIGTERM: 0, {"finished":2,"returned":1}
without posix: 0, []
SIGINT to the group: 0, {"finished":2,"returned":1}
one worker is stopped, and replaced: 0, {"finished":3,"returned":1}
a coroutine that waits too long: 0
while they start: 0, []
a hog: 0, {"phasync: worker N did not drain in 0.1 s, and is killed":2,"returned":1}
bool(true)
no orphan
no orphan
