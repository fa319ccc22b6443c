--TEST--
Workers::index() says which worker runs the code: in Workers::run(), a handler, a page and a copy of a script
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$program = Program::ofCode('phasync\Workers::run(3, function (int $index) {
        echo phasync\Workers::index() === $index && phasync::fork(phasync\Workers::index(...)) === $index ? "right\n" : "wrong\n";
    });
    var_export(phasync\Workers::index());');
$program->finish();
say(strtr($program->said, "\n", ' '));

$handler = 'error_log("loaded in " . json_encode(phasync\Workers::index()));
    return fn() => new Response(json_encode(phasync\Workers::index()));';
$server = new Served($handler, '--workers', '2');
preg_match_all('/loaded in (\w+)/', $server->program->said, $found);
sort($found[1]);
say('loaded in ' . implode(' and ', $found[1]));
$server->stop();
$server = new Served($handler, '--workers', '0');
say('with no workers: ' . $server->get('/'));
$server->stop();

$root = new_directory();
file_put_contents("$root/index.php", '<?php echo json_encode(phasync\Workers::index());');
$server = new Served($root, '--workers', '1');
say('a page: ' . $server->get('/'));
$server->stop();

file_put_contents("$root/job.php", '<?php echo "copy " . getenv("PHASYNC_COPY") . " in " . phasync\Workers::index() . "\n"; sleep(100);');
$run = new Program(Program::command(COMMAND, 'run', '--copies', '2', '--workers', '2', "$root/job.php"));
$lines = [$run->expect('copy . in .'), $run->expect('copy . in .')];
sort($lines);
say(implode(', ', $lines));
$run->signal(SIGTERM);
$run->finish();
?>
--EXPECT--
right right right NULL
loaded in 0 and 1
with no workers: 200 null
a page: 200 0
copy 1 in 0, copy 2 in 1
