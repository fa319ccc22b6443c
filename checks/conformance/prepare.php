<?php

/**
 * Lists the tests to run from a copy of PHP's source, and fits them to the mode.
 *
 *   php prepare.php native|loaded|coroutine|isolate|cgi|request|pairs COPY PATH...
 */

declare(strict_types=1);

/** @return list<string> */
function tests_under(string $path): array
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
    $tokens = array_filter(@PhpToken::tokenize($code), static fn(PhpToken $part): bool => !$part->isIgnorable());
    $service = 'SKIP_ONLINE_TESTS|\b(dns_\w+|checkdnsrr|getmxrr|syslog|mail)\(|MCAST_';
    $host = '[a-z0-9]\.(com|net|org|de|invalid)\b|(?<![\d.])(?!127\.|0\.)\d+\.\d+\.\d+\.\d+';
    return str_contains($test, 'SKIP_ONLINE_TESTS') || preg_match("/{$service}|{$host}/", implode('', $tokens)) === 1;
}

/** Under run(), objects and resources have higher numbers, and every stack trace ends in the loop's frames. */
function allow_for_the_loop(string $test): string
{
    $rewrite = static function (array $section): string {
        [, $format, $expected] = $section;
        $pattern = $format === 'F' ? $expected : str_replace('%', '%r%%r', $expected);
        $numbers = '/(object\(.+\)#|Object ?#|resource\(|Resource id #|Resource ID#)\d+/';
        $wider = preg_replace([$numbers, '/#(\d+|%d) \{main\}/'], ['$1%d', '%r(#\d+ .*)?%r#%d {main}'], $pattern);
        // A long text is too much for one regular expression.
        return $wider === $pattern ? $section[0] : "--EXPECTF--{$wider}";
    };
    // The library itself takes about that much.
    $test = str_replace("\nmemory_limit=2M\n", "\nmemory_limit=4M\n", $test);
    return preg_replace_callback('/^--EXPECT(F?)--(.*?)(?=^--[A-Z_]+--\r?$|\z)/ms', $rewrite, $test) ?? $test;
}

/** A test that fails unless the mode is what it claims to be. */
function canary(string $mode): string
{
    $expected = [
        'native' => 'cli 000',
        'loaded' => 'cli 100',
        'coroutine' => 'cli 110',
        'isolate' => 'cli 111',
        'cgi' => 'cgi-fcgi 000',
        'request' => 'phasync 101',
    ][$mode];
    return <<<TEST
        --TEST--
        The mode is in force
        --FILE--
        <?php
        \$turns = fn() => class_exists(\$class = 'phasync\\conformance\\Companion') ? \$class::\$turns : 0;
        \$before = \$turns();
        usleep(20000);
        \$isLoaded = extension_loaded('phasync');
        echo PHP_SAPI, ' ', (int) \$isLoaded, (int) (\$turns() > \$before), (int) (\$isLoaded && phasync\\ext\\isolate_current());
        ?>
        --EXPECT--
        {$expected}
        TEST;
}

/** The runner then takes php-cgi, or what stands in for it. */
function as_request(string $test): string
{
    return str_contains($test, "\n--CGI--")
        ? $test
        : preg_replace('/^--FILE(EOF|_EXTERNAL)?--/m', "--CGI--\n$0", $test, 1);
}

[, $mode, $copy] = $argv;
chdir($copy);
// pairs.php counts for itself the pairs that overlap.
if ($mode !== 'pairs') {
    file_put_contents('canary.phpt', canary($mode));
}
$paths = array_merge(...array_map(glob(...), ['canary.phpt', ...array_slice($argv, 3)]));
foreach (array_unique(array_merge(...array_map(tests_under(...), $paths))) as $file) {
    $test = file_get_contents($file);
    if (!reaches_beyond_loopback($test)) {
        file_put_contents($file, match ($mode) {
            'coroutine', 'isolate' => allow_for_the_loop($test),
            'cgi' => as_request($test),
            'request' => as_request(allow_for_the_loop($test)),
            default => $test,
        });
        echo $file, "\n";
    }
}
