--TEST--
The applications in the manual answer as it says
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

// A ```php block before a ```console block is served, and each command of that must print the lines that follow it.
$body = '((?:(?!^```).)*)';
$ran = 0;
foreach ([__DIR__ . '/../../README.md', ...glob(__DIR__ . '/../../docs/*.md')] as $page) {
    preg_match_all("/^```php\n{$body}^```\s+^```console\n{$body}^```/ms", file_get_contents($page), $examples, PREG_SET_ORDER);
    foreach ($examples as [, $code, $session]) {
        // The names are imported already.
        $server = new Served(preg_replace('/^<\?php.*|^use phasync\\\\.*/m', '', $code));
        foreach (array_slice(preg_split('/^\$ /m', $session), 1) as $step) {
            [$command, $expected] = explode("\n", $step, 2);
            $command = strtr($command, ['curl ' => "curl -s --noproxy '*' ", 'localhost:8080' => $server->url]);
            $output = output_of(['sh', '-c', 'cd ' . escapeshellarg($server->directory) . " && $command"]);
            rtrim($output) === rtrim($expected) || say("$page: $command prints:\n$output");
            $ran++;
        }
        echo $server->stop();
    }
}
say($ran > 3 ? 'examples ran' : 'too few examples');
?>
--EXPECT--
examples ran
