--TEST--
A worker that dies is logged and restarted after a growing pause; one that cannot start ends the run
--FILE--
<?php
require __DIR__ . '/../../support/Program.php';

$program = Program::ofCode('
    $starts = tmpfile();
    register_shutdown_function(fn () => say("phasync shuts down once"));
    phasync\Workers::run(1, function () use ($starts) {
        fwrite($starts, "x");
        say("start at " . hrtime(true));
        phasync::sleep(0.001);
        match (fstat($starts)["size"]) {
            1 => throw new DomainException("first"),
            2 => exit(0),
            3 => eval("function say() {}"),
            4 => posix_kill(getmypid(), SIGKILL),
            5 => null,
        };
    });
', '-d', 'display_errors=0');
echo 'exit code ', $program->finish(), "\n", implode("\n", preg_grep('/^phasync/', explode("\n", $program->said))), "\n";
preg_match_all('/start at (\d+)/', $program->said, $times);
foreach ([0.1, 0.2, 0.4, 0.8] as $n => $pause) {
    echo ($times[1][$n + 1] - $times[1][$n]) / 1e9 >= $pause ? "paused\n" : "too soon\n";
}

$program = Program::ofCode('
    show_error(fn () => phasync\Workers::run(2, function (int $index) {
        try {
            phasync::sleep($index === 0 ? 60 : 0.001);
        } catch (phasync\CancelledException) {
            return say("the other drains");
        }
        throw new DomainException("no database");
    }));
');
$program->finish();
echo substr_count($program->said, 'threw DomainException'), " tries\n", strstr($program->said, 'the other');
?>
--EXPECTF--
exit code 0
phasync: worker 0 (process %d) threw DomainException: first in %s
phasync: worker 0 (process %d) called exit()
phasync: worker 0 (process %d) had a fatal error: Cannot redeclare %s
phasync: worker 0 (process %d) was killed by signal 9
phasync shuts down once
paused
paused
paused
paused
5 tries
the other drains
DomainException: no database
