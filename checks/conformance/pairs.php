<?php

/**
 * Runs PHP's tests as pages of one worker, two at a time, with OPcache and without. Each must print what it does under php-cgi.
 *
 *   php pairs.php TEST...
 */

declare(strict_types=1);

require __DIR__ . '/../../php-tests/support/pages.php';

const SETTINGS = <<<'INI'
    error_reporting=E_ALL
    display_errors=1
    log_errors=0
    html_errors=0
    memory_limit=128M
    max_execution_time=20
    zend.assertions=1
    session.gc_probability=0
    opcache.file_update_protection=0
    INI;

/** @return array<string, string> */
function sections(string $test): array
{
    $found = [];
    preg_match_all('/^--([A-Z_]+)--\r?\n(.*?)(?=^--[A-Z_]+--\r?$|\z)/ms', file_get_contents($test), $found);
    return array_combine($found[1], $found[2]);
}

function under_cgi(string $script, string $ini): string
{
    $variables = ['REDIRECT_STATUS=1', 'REQUEST_METHOD=GET', 'SCRIPT_FILENAME=' . realpath($script)];
    $command = ['env', ...$variables, dirname(PHP_BINARY) . '/php-cgi', '-c', $ini];
    $output = shell_exec(implode(' ', array_map(escapeshellarg(...), $command)) . ' 2>/dev/null');
    return explode("\r\n\r\n", (string) $output, 2)[1] ?? '';
}

/** Objects and resources are numbered by the worker. */
function without_numbers(string $output): string
{
    return preg_replace('/(?:object\(.+?\)#|Object ?#|resource\(|Resource id #|Resource ID#)\K\d+/', '*', $output);
}

/** @return array<string, list<string>> the scripts that have been written for the tests, by their settings */
function write_scripts(array $tests): array
{
    $groups = [];
    foreach ($tests as $test) {
        [$sections, $script] = [sections($test), substr($test, 0, -1)];
        $extensions = preg_split('/\s+/', $sections['EXTENSIONS'] ?? '', flags: PREG_SPLIT_NO_EMPTY);
        $extensions = array_map(static fn(string $name) => $name === 'opcache' ? 'Zend OPcache' : $name, $extensions);
        file_put_contents($script, $sections['SKIPIF'] ?? '');
        $isSkipped = isset($sections['SKIPIF']) && stripos(ltrim(under_cgi($script, '/dev/null')), 'skip') === 0;
        if (!$isSkipped && array_filter($extensions, extension_loaded(...)) === $extensions) {
            $code = $sections['FILE'] ?? file_get_contents(dirname($test) . '/' . trim($sections['FILE_EXTERNAL']));
            file_put_contents($script, $code);
            $groups[strtr(trim($sections['INI'] ?? ''), ['{PWD}' => realpath(dirname($test))])][] = $script;
        }
    }
    return $groups;
}

/**
 * Neighbours by name tend to declare the same names, in other ways. A test that is known to differ may end the worker, so
 * it runs beside itself.
 *
 * @return list<array{string, string}>
 */
function pair_up(array $scripts, array $known): array
{
    $pairs = [...array_chunk(array_diff($scripts, $known), 2), ...array_chunk(array_intersect($scripts, $known), 1)];
    return array_map(static fn(array $pair): array => [$pair[0], end($pair)], $pairs);
}

/** Prints what differs and is not known to, and adds to $counts. */
function judge(array $scripts, string $settings, string $engine, array $known, array &$counts): void
{
    $ini = new_directory() . '/php.ini';
    file_put_contents($ini, implode("\n", [SETTINGS, 'auto_prepend_file=' . __DIR__ . '/take-turns.php', $settings]));
    $options = getenv('PHASYNC_TEST_SETTINGS');
    putenv("PHASYNC_TEST_SETTINGS={$options} -c {$ini}");
    try {
        $server = new Served(getcwd(), '--control', 'off');
    } catch (RuntimeException $failure) {
        $server = null;
        foreach ($scripts as $script) {
            $isKnown = in_array($script, $known, true);
            ++$counts[$isKnown ? 'known' : 'failed'];
            echo $isKnown ? '' : "FAILED to start for {$script}t: {$failure->getMessage()}\n";
        }
    }
    putenv("PHASYNC_TEST_SETTINGS={$options}");
    foreach ($server === null ? [] : pair_up($scripts, $known) as $pair) {
        $start = [CURLOPT_HTTPHEADER => ['X-Start: ' . (hrtime(true) + 20_000_000)], CURLOPT_TIMEOUT => 60];
        $replies = fetch_all($server->url, array_map(static fn(string $script) => ["/{$script}", $start], $pair));
        ++$counts[count(preg_grep('/^X-On-Time/i', [...$replies[0][1], ...$replies[1][1]])) === 2
            ? 'overlapped'
            : 'apart'];
        $log = $server->program->readSoFar();
        $crashed = preg_match('/killed by signal (4|6|7|11)\b/', $log) === 1;
        foreach (array_unique($pair) as $side => $script) {
            [$right, $got] = [without_numbers(under_cgi($script, $ini)), without_numbers($replies[$side][2])];
            $verdict = match (true) {
                $crashed => 'failed',
                $got === $right => 'passed',
                default => in_array($script, $known, true) ? 'known' : 'failed',
            };
            ++$counts[$verdict];
            if ($verdict === 'failed') {
                $from = max(0, strspn($right ^ $got, "\0") - 40);
                $show = static fn(string $text): string => addcslashes(substr($text, $from, 200), "\0..\37");
                echo $crashed ? 'CRASHED' : 'FAILED', " ({$engine}) {$script}t, beside {$pair[1 - $side]}t\n";
                echo "- {$show($right)}\n+ {$show($got)}\n";
            }
        }
    }
    $server?->stop();
}

$known = preg_filter('/\.phpt$/', '.php', file(__DIR__ . '/known/pairs.txt', FILE_IGNORE_NEW_LINES));
$groups = write_scripts(array_slice($argv, 1));
$status = 0;
foreach (['OPcache' => 'opcache.enable=1', 'no OPcache' => 'opcache.enable=0'] as $engine => $setting) {
    $counts = array_fill_keys(['passed', 'failed', 'known', 'overlapped', 'apart'], 0);
    foreach ($groups as $settings => $scripts) {
        judge($scripts, "{$settings}\n{$setting}", $engine, $known, $counts);
    }
    echo "conformance (pairs, {$engine}; {$counts['overlapped']} pairs began together and {$counts['apart']} did not; ";
    echo "{$counts['known']} known differences): {$counts['passed']} passed, {$counts['failed']} failed\n";
    $status |= (int) ($counts['failed'] > 0 || $counts['overlapped'] <= $counts['apart']);
}
exit($status);
