--TEST--
The examples in README.md and docs/ print what they say
--FILE--
<?php
require __DIR__ . '/../support/setup.php';

// A ```php block is run when the next thing on the page is an ```output block, which must match what it prints.
// It runs in a PHP of its own, from the top of the repository, with the library loaded; `<?php` is optional.
// Trailing white space does not count. "```output with-extension" runs only when the extension is loaded.
$root = dirname(__DIR__, 2);
$body = '((?:(?!^```).)*)';
$ran = 0;
foreach ([...glob("$root/README.md"), ...glob("$root/docs/*.md")] as $page) {
    $text = file_get_contents($page);
    preg_match_all("/^```php\n{$body}^```\s+^```output( with-extension)?\n{$body}^```/ms", $text, $examples, PREG_SET_ORDER);
    if (count($examples) !== preg_match_all('/^```output/m', $text)) {
        echo "$page has an output block that follows no php block\n";
    }
    foreach ($examples as [, $code, $needsExtension, $expected]) {
        if ($needsExtension && !extension_loaded('phasync')) {
            continue;
        }
        $code = str_replace("'phasync/autoload.php'", "'php/autoload.php'", $code);
        $file = tmpfile();
        fwrite($file, str_starts_with($code, '<?php') ? $code : "<?php $code");
        // The ReactPHP of Debian 12 is older than PHP 8.4.
        $levels = str_contains($code, 'React/') ? ['-d', 'error_reporting=' . (E_ALL & ~E_DEPRECATED)] : [];
        $command = php_command(...$levels, ...['-d', "auto_prepend_file=$root/php/autoload.php", stream_get_meta_data($file)['uri']]);
        $process = proc_open($command, [1 => ['pipe', 'w'], 2 => ['redirect', 1]], $pipes, $root);
        [$output, $expected] = preg_replace('/[ \t]+$|\s+\z/m', '', [stream_get_contents($pipes[1]), $expected]);
        $status = proc_close($process);
        if ($status !== 0 || $output !== $expected) {
            echo "$page:\n$code\nends with $status and prints:\n$output\ninstead of:\n$expected\n\n";
        }
        $ran++;
    }
}
echo $ran > 0 ? "examples ran\n" : "no example found\n";
?>
--EXPECT--
examples ran
