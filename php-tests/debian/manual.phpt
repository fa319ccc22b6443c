--TEST--
The manual agrees with the source, its links lead somewhere, and its unit and its recipe for a dump work
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

chdir($root = dirname(__DIR__, 2));
$reference = output_of([PHP_BINARY, '-n', 'scripts/reference.php']);
$stale = array_diff(explode("\n", $reference), explode("\n", file_get_contents('docs/reference.md')));
say($reference === file_get_contents('docs/reference.md') ? 'the reference is current' : "Run `make reference`:\n" . implode("\n", $stale));

preg_match_all('/^\| `(phasync\.\w+)` \| `?([^`|]*?)`? \|/m', file_get_contents('docs/settings.md'), $rows);
$normal = fn(string $value) => ['On' => '1', 'empty' => ''][$value] ?? $value;
$documented = array_map($normal, array_combine($rows[1], $rows[2]));
$real = array_map($normal, ini_get_all('phasync', false));
say($documented == $real ? 'the settings agree' : json_encode([$documented, $real]));

$anchors = function (string $page): array {
    preg_match_all('/^#+ (.*)/m', file_get_contents($page), $headings);
    return preg_replace(['/[^\w -]/', '/ /'], ['', '-'], array_map(strtolower(...), $headings[1]));
};
$links = 0;
foreach (['README.md', 'CHANGELOG.md', ...glob('docs/*.md'), ...glob('docs/*/*.md')] as $page) {
    preg_match_all('/\]\((?!https?:)([^)#]*)#?([^)]*)\)/', preg_replace('/^```.*?^```|`.*?`/ms', '', file_get_contents($page)), $found, PREG_SET_ORDER);
    foreach ($found as [$link, $file, $anchor]) {
        $target = $file === '' ? $page : dirname($page) . "/$file";
        file_exists($target) && ($anchor === '' || in_array($anchor, $anchors($target), true)) ? $links++ : say("$page: $link");
    }
    $page === 'README.md' || str_contains(file_get_contents('README.md'), "]($page)") || say("README.md does not list $page");
}
say($links > 100 ? 'links checked' : 'too few links');

// What systemd does with the unit, on loopback.
$directory = site(['app.php' => 'return fn() => new phasync\Http\Response("old");']);
$unit = parse_ini_string(preg_replace('/^#.*/m', '', file_get_contents('examples/phasync.service')), false, INI_SCANNER_RAW);
$start = strtr($unit['ExecStart'], ['/usr/bin/phasync' => COMMAND, '/srv/app' => $directory, ':8080' => '0']);
$server = new Program(Program::command(...explode(' ', $start)));
say(fetch($url = $server->expect('Listening on (\S+)'), '/')[2]);
put_file("$directory/app.php", 'return fn() => new phasync\Http\Response("new");');
exec(strtr($unit['ExecReload'], ['/bin/kill' => 'kill', '$MAINPID' => $server->id]));
wait_until(fn() => fetch($url, '/')[2] === 'new');
$server->signal(SIGTERM);
say('reloaded, and stopped with ' . $server->finish());

$main = 'echo "started\n"; phasync::signal(SIGTERM);';
$directory = site(['wrapper.php' => recipe('dump', 'troubleshooting'), 'main.php' => "phasync::go(function () { $main });"]);
symlink("$root/php", "$directory/phasync");
$script = new Program(Program::command("$directory/wrapper.php"));
$script->expect('started');
$script->signal(SIGUSR1);
say($script->expect('(waiting for a signal) .*main.php'));
$script->signal(SIGTERM);
say('exit code ' . $script->finish());
?>
--EXPECT--
the reference is current
the settings agree
links checked
old
reloaded, and stopped with 0
waiting for a signal
exit code 0
