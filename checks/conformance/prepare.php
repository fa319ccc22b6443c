<?php

/**
 * Lists the tests to run from a copy of PHP's source, and fits them to the mode.
 *
 *   php prepare.php native|loaded|coroutine COPY PATH...
 */

declare(strict_types=1);

/** @return iterable<string> */
function tests_under(string $path): iterable
{
    if (!is_dir($path)) {
        return str_ends_with($path, '.phpt') ? [$path] : [];
    }
    return array_merge(...array_map(tests_under(...), glob("{$path}/*")));
}

function reaches_beyond_loopback(string $test): bool
{
    if (str_contains($test, 'ServerClientTestCase')) {
        return false; // Its host names are only in certificates.
    }
    $code = preg_match('/^--FILE--$(.*?)^--[A-Z_]+--$/ms', $test, $section) === 1 ? $section[1] : '';
    $tokens = array_filter(PhpToken::tokenize($code), static fn(PhpToken $part): bool => !$part->isIgnorable());
    $service = 'SKIP_ONLINE_TESTS|\b(dns_\w+|checkdnsrr|getmxrr|syslog|mail)\(|MCAST_';
    $host = '[a-z0-9]\.(com|net|org|de|invalid)\b|(?<![\d.])(?!127\.|0\.)\d+\.\d+\.\d+\.\d+';
    return str_contains($test, 'SKIP_ONLINE_TESTS') || preg_match("/{$service}|{$host}/", implode('', $tokens)) === 1;
}

/** Under run(), objects and resources have higher numbers, and every stack trace ends in the loop's frames. */
function allow_for_the_loop(string $test): string
{
    $rewrite = static function (array $section): string {
        [, $format, $expected] = $section;
        $expected = $format === 'F' ? $expected : str_replace('%', '%r%%r', $expected);
        $numbers = '/(object\(.+\)#|Object ?#|resource\(|Resource id #|Resource ID#)\d+/';
        $expected = preg_replace([$numbers, '/#(\d+|%d) \{main\}/'], ['$1%d', '%r(#\d+ .*)?%r#%d {main}'], $expected);
        return "--EXPECTF--{$expected}";
    };
    // The library itself takes about that much.
    $test = str_replace("\nmemory_limit=2M\n", "\nmemory_limit=4M\n", $test);
    return preg_replace_callback('/^--EXPECT(F?)--(.*?)(?=^--[A-Z_]+--\r?$|\z)/ms', $rewrite, $test) ?? $test;
}

/** A test that fails unless the mode is what it claims to be. */
function canary(string $mode): string
{
    $expected = ['native' => '00', 'loaded' => '10', 'coroutine' => '11'][$mode];
    return <<<TEST
        --TEST--
        The mode is in force
        --FILE--
        <?php
        \$turns = \$GLOBALS['phasync_companion_turns'] ?? 0;
        usleep(20000);
        echo (int) extension_loaded('phasync'), (int) ((\$GLOBALS['phasync_companion_turns'] ?? 0) > \$turns);
        ?>
        --EXPECT--
        {$expected}
        TEST;
}

[, $mode, $copy] = $argv;
chdir($copy);
file_put_contents('canary.phpt', canary($mode));
echo "canary.phpt\n";
foreach (array_merge(...array_map(glob(...), array_slice($argv, 3))) as $path) {
    foreach (tests_under($path) as $file) {
        $test = file_get_contents($file);
        if (reaches_beyond_loopback($test)) {
            continue;
        }
        if ($mode === 'coroutine') {
            file_put_contents($file, allow_for_the_loop($test));
        }
        echo $file, "\n";
    }
}
