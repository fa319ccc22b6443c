--TEST--
A copy hears its alarm although it waits in the library, and its forked child has an exit status
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$alarm = 'pcntl_async_signals(true); pcntl_signal(SIGALRM, fn () => exit("said alarm\n")); pcntl_alarm(1);';
$scripts = [
    $alarm . 'while (true) { phasync::sleep(100); }',
    $alarm . '$ticker = new phasync\Ticker(0.6); $ticker->wait(); $ticker->wait(); sleep(100);',
    'pcntl_fork() || exit(3); pcntl_wait($status); echo "said ", pcntl_wexitstatus($status), "\n"; sleep(100);',
];
foreach ($scripts as $code) {
    file_put_contents($script = new_directory() . '/job.php', "<?php $code");
    $program = new Program(Program::command(COMMAND, 'run', '--drain', '0.01', $script));
    say($program->expect('said'));
    $program->signal(SIGTERM);
    $program->finish();
}
?>
--EXPECT--
said alarm
said alarm
said 3
