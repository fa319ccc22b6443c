--TEST--
SIGHUP replaces one worker at a time with new code, and keeps the old ones if that is broken
--FILE--
<?php
require __DIR__ . '/../../support/Program.php';

$code = tempnam(sys_get_temp_dir(), 'phasync');
file_put_contents($code, '<?php return "one";');
touch($code, time() - 20);
$program = Program::ofCode('
    posix_setsid();
    pcntl_signal(SIGHUP, fn () => $GLOBALS["parent"] === getmypid() && fwrite(STDERR, "own handler\n"));
    $parent = getmypid();
    phasync\Workers::run(2, function (int $index) {
        $version = require "' . $code . '";
        say("up $index $version");
        try { phasync::sleep(60); } finally { say("down $index $version"); }
    });
', '-d', 'opcache.enable_cli=1');
$program->expect('up');
$program->expect('up');

$program->said = '';
file_put_contents($code, '<?php return "two";');
touch($code, time() - 10);
posix_kill(-$program->id, SIGHUP);
$program->expect('down 1');
echo $program->said;

$program->said = '';
file_put_contents($code, '<?php return broken(;');
$program->signal(SIGHUP);
echo $program->expect('threw (ParseError)'), "\n", $program->expect('the reload'), "\n";
echo substr_count($program->said, 'down'), " down\n";

$program->said = '';
$program->signal(SIGTERM);
echo $program->finish(), ' after ', preg_match_all('/down . two/', $program->said), " down\n";
unlink($code);
?>
--EXPECT--
own handler
up 0 two
down 0 one
up 1 two
down 1 one
ParseError
phasync: the reload is given up, and the present workers go on. The replacement of worker 0 did not start
0 down
0 after 2 down
