--TEST--
A file that is being written is not cached, and one that is whole is, with the settings that users have
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

// Blade rewrites a view in place, so another worker can find it empty. OPcache sees one time for all four.
const PAGE = <<<'PHP'
    $file = __DIR__ . "/view$_GET[age].inc";
    $modified = time() - $_GET['age'];
    foreach ($_GET['age'] > 0 ? ['old'] : ['', 'one', 'two', 'two'] as $text) {
        file_put_contents($file, $text);
        touch($file, $modified);
        echo '[', (include $file) ? ']' : '';
    }
    echo function_exists('opcache_is_script_cached') && opcache_is_script_cached($file) ? ' cached' : ' not cached';
    PHP;

function show(string $name, array $settings, string $target, string ...$flags): Generator
{
    $root = site([
        'index.php' => PAGE,
        'app.php' => 'return phasync\Http\Handler::classic(function () {' . PAGE . ' echo ", app: ", (int) opcache_is_script_cached(__FILE__); });',
    ]);
    $program = new Program(php_command(...$settings, ...[COMMAND, 'serve', "$root/$target", '--listen', '127.0.0.1:0', '--workers', '1'], ...$flags));
    $url = $program->expect('Listening on (\S+)');
    $first = fetch($url, '/?age=-1')[2];
    yield;
    echo "$name: $first; ", fetch($url, '/?age=3')[2], "\n";
    $program->signal(SIGTERM);
    $program->finish();
}

$cases = [
    show('directory', [], ''),
    show('no validation', ['-dopcache.validate_timestamps=0'], ''),
    show('processes', [], '', '--isolation', 'process'),
    show('no OPcache', ['-dopcache.enable=0', '-dopcache.jit=off'], ''),
    show('handler', [], 'app.php'),
];
array_walk($cases, fn($case) => $case->current());
// So that a file of that age is newer than each server.
sleep(4);
array_walk($cases, fn($case) => $case->next());
?>
--EXPECT--
directory: [][one][two][two] not cached; [old] cached
no validation: [][one][two][two] not cached; [old] cached
processes: [][one][two][two] not cached; [old] cached
no OPcache: [][one][two][two] not cached; [old] not cached
handler: [][one][two][two] not cached, app: 1; [old] cached, app: 1
