--TEST--
A copy's alarm that comes during a wait in the library is heard before the sleep() that follows
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

file_put_contents($script = new_directory() . '/job.php', '<?php
    pcntl_async_signals(true);
    pcntl_signal(SIGALRM, fn () => print "alarm\n");
    pcntl_alarm(1);
    phasync::sleep(20);
    sleep(100);');
$program = new Program(Program::command(COMMAND, 'run', '--drain', '0.01', $script));
say($program->expect('alarm'));
$program->signal(SIGTERM);
$program->finish();
?>
--EXPECT--
alarm
