--TEST--
Workers that retire, crash or get stuck are replaced, and --watch reloads
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$app = <<<'PHP'
    function overflow() { array_map(overflow(...), [1]); }
    function in_one_call() { hash_pbkdf2('md5', 'a', 'b', 2_000_000_000); }
    function crash() { posix_kill(getmypid(), SIGSEGV); }
    function exhaust() { ini_set('memory_limit', '16M'); str_repeat('a', 32 << 20); }
    function leave() { exit(3); }
    function hog() { for ($end = microtime(true) + 1.2; microtime(true) < $end;); }
    function leak() { $GLOBALS['leak'][] = str_repeat('a', 10 << 20); }
    function wait() { echo "waiting\n"; sleep(100); }
    return function (Request $request) {
        $request->path === '/' || substr($request->path, 1)();
        return new Response((string) getmypid());
    };
    PHP;
$server = new Served($app, '--max-requests', '20');
$replies = array_map(fn () => $server->get('/'), range(1, 70));
say(implode(' ', array_count_values($replies)));
say($server->program->expect('(worker 0 retires.*)'));
$server->stop();

$server = new Served($app, '--max-memory', '25M');
$first = $server->get('/leak');
say(json_encode([$server->get('/leak') === $first, str_starts_with($server->get('/leak'), $first)]));
say($server->program->expect('(worker 0 retires.*)'));
wait_until(fn () => !str_starts_with($server->get('/'), $first));
$server->stop();

$server = new Served($app, '--watchdog', '0.8');
say('a hog is not stuck: ' . json_encode($server->get('/') === $server->get('/hog')));
foreach (['in_one_call', 'crash', 'exhaust', 'leave'] as $name) {
    $bystander = $server->ask('/wait');
    $server->program->expect('waiting');
    $client = $server->ask("/$name");
    say($server->program->expect('^\S+ \[\d+] (.*)'));
    say($name === 'leave' ? '' : $server->program->expect("^    #\\d+ \\S+ ($name\\(\\))"));
    say(reply($client) . ', ' . reply($bystander) . ', ' . substr($server->get('/'), 0, 3));
}
// From PHP 8.3, a Fiber's stack that overflows is an Error, and no crash.
[$answer, $cause] = PHP_VERSION_ID < 80300 ? ['closed', 'was killed by signal 11'] : ['500 Internal Server Error', 'Maximum call stack size'];
say('overflow: ' . json_encode([$server->get('/overflow') === $answer, str_contains($server->program->expect('^\S+ \[\d+] (.*)'), $cause)]));
say($server->program->expect('^    #\d+ \S+ (overflow\(\))') . ', ' . substr($server->get('/'), 0, 3));
$client = $bystander = null;
$server->stop();

$server = new Served('return fn () => new Response(is_file(__DIR__ . "/word.php") ? require __DIR__ . "/word.php" : "");', '--watch');
foreach (['one', 'two', 'six'] as $word) {
    file_put_contents("$server->directory/word.php", "<?php return '$word';");
    wait_until(fn () => $server->get('/') === "200 $word");
}
say('watched');
file_put_contents("$server->directory/word.php", '<?php pcntl_sigtimedwait([SIGUSR2], $_, 0, 150_000_000); return "slow";');
wait_until(fn () => $server->get('/') === '200 slow');
say($server->program->expect('phasync: (pcntl\S+ held up the loop)'));
$server->stop();
?>
--EXPECTF--
20 20 20 10
worker 0 retires: it has served --max-requests
[true,true]
worker 0 retires: it uses 3%d MiB, which is past --max-memory
a hog is not stuck: true
worker 0 (process %d) was stuck for 0.8 s, and has been aborted
in_one_call()
closed, closed, 200
worker 0 (process %d) was killed by signal 11
crash()
closed, closed, 200
worker 0 (process %d) had a fatal error: Allowed memory size of 16777216 bytes exhausted %s
exhaust()
500 Internal Server Error (last), 500 Internal Server Error (last), 200
worker 0 (process %d) called exit()

500 Internal Server Error (last), 500 Internal Server Error (last), 200
overflow: [true,true]
overflow(), 200
watched
pcntl_sigtimedwait() held up the loop
