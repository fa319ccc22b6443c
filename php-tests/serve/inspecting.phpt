--TEST--
phasync top, phasync dump and the metrics show a running server, also beside a hog
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$control = new_directory() . '/control';
$app = <<<'PHP'

    #[phasync\Uninterruptible]
    function stubborn(string $until): void { while (!file_exists($until)); }
    $pool = new phasync\Pool(fn () => 1, 3, name: "a \"pool\"\n");
    return fn (Request $request) => new Response((string) match ($request->path) {
        '/wait' => $pool->with(fn () => [error_log('waits'), sleep(100)]),
        '/hog' => (function () { error_log('spins'); while (!file_exists(__DIR__ . '/a')); })(),
        '/stubborn' => [error_log('spins'), stubborn(__DIR__ . '/b')][1],
        '/brief' => strlen(md5(str_repeat('x', 1 << 20))),
        '/timeout' => (function () { try { phasync::awaitFlag($flag = new stdClass(), 0); } catch (Exception $error) { return $error->getMessage(); } })(),
        default => 'hello',
    });
    PHP;
$server = new Served($app, '--control', $control, '--metrics', '0');
$metrics = $server->program->expect('Metrics on (\S+)');
$run = fn (string ...$words) => output_of([PHP_BINARY, COMMAND, ...$words, '--control', $control]);
$grep = fn (string $pattern, string $text) => say(implode("\n", preg_replace('/ +/', ' ', array_map(trim(...), preg_grep("~$pattern~", explode("\n", $text))))) ?: "no $pattern in:\n$text");

say($server->get('/timeout?secret'));
say(sprintf('%o %o', fileperms($control) & 0777, fileperms(glob("$control/*")[0]) & 0777));
foreach ([1, 2] as $_) {
    $waiting[] = $server->ask('/wait?secret');
    $server->program->expect('waits');
}
$grep('wait"|app.php|secret', $run('dump'));
say(json_encode(array_keys(json_decode($run('dump', '--json', (string) $server->program->id), true)[0])));

$text = output_of(['curl', '-s', '--noproxy', '*', "$metrics/metrics"]);
$grep('up|requests_(total|running)\{|pool_lent\{', $text = str_replace(' used up ', ' ', $text));
$sample = '/^(# (HELP|TYPE) \w+ .+|\w+\{pid="\d+"(,\w+="([^"\\\\]|\\\\.)*")?\} [\d.e+-]+|)$/';
say('malformed: ' . json_encode(preg_grep($sample, explode("\n", $text), PREG_GREP_INVERT)));
say(output_of(['curl', '-s', '--noproxy', '*', "$metrics/other"]));

foreach (['/hog' => 'a', '/stubborn' => 'b'] as $path => $file) {
    $hog = $server->ask($path);
    $server->program->expect('spins');
    $grep("^Server|GET", $run('top', '--interval', '0.3'));
    $grep("$path|a loop", $run('dump'));
    touch("$server->directory/$file");
    reply($hog);
}

// Requests that never wait are charged too.
$top = new Program([PHP_BINARY, COMMAND, 'top', '--control', $control, '--once', '--interval=300ms']);
while (is_running($top->id)) {
    $server->get('/brief');
}
$top->finish();
$grep('% +GET', $top->said);

posix_kill($worker = $server->workers()[0], SIGSTOP);
$grep('answer', $run('top', '--interval', '0.1'));
posix_kill($worker, SIGKILL);
wait_until(fn () => array_diff($server->workers(), [$worker]) !== []);
$server->get('/');
$grep('^Process', $run('dump'));
say(count(glob("$control/*")) . ' socket');
$server->stop();
say(count(glob("$control/*")) . ' sockets');

foreach ([['dump'], ['dump', '--once'], ['top', '--interval', '0']] as $words) {
    say(strtr($run(...$words), "\n", ' '));
}
chmod($control, 0755);
foreach ([['--control', $control], ['--control', 'off', '--metrics', '0'], ['--metrics', 'a:b']] as $flags) {
    say(strtr(output_of(Program::command(COMMAND, 'serve', "$server->directory/app.php", '--listen', '0', ...$flags)), "\n", ' '));
}
?>
--EXPECTF--
