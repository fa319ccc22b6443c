<?php

/** As auto_prepend_file: runs the test in a coroutine or an isolate, beside another that takes every turn it can get. */

declare(strict_types=1);

namespace phasync\conformance;

use phasync;
use phasync\Isolate;

define('phasync\conformance\SCRIPT', get_included_files()[0]);

/** A file that a function includes has that function's variables, so those that it shares are bound to globals. */
function run_as_main_script(): void
{
    foreach (shared_variables(SCRIPT) as $phasync_name) {
        ${$phasync_name} = &$GLOBALS[$phasync_name];
    }
    unset($phasync_name);
    clearstatcache();
    try {
        require SCRIPT;
    } catch (\Throwable $phasync_error) {
        // It would miss an isolate's handler. And after the process's, PHP would go on to run the test again.
        $phasync_handler = set_exception_handler(null);
        ($phasync_handler ?? throw $phasync_error)($phasync_error);
    } finally {
        // They are to live until the process ends.
        foreach (get_defined_vars() as $phasync_name => $phasync_value) {
            $GLOBALS[$phasync_name] = $phasync_value;
        }
    }
}

/** @return list<string> */
function shared_variables(string $script): array
{
    $code = (string) file_get_contents($script);
    preg_match_all('~[\w./-]+\.inc\b~', $code, $included);
    foreach ($included[0] as $name) {
        $path = dirname($script) . "/{$name}";
        $code .= is_file($path) ? file_get_contents($path) : '';
    }
    preg_match_all('/\bglobal\s+\$[^;]+;/', $code, $statements);
    $computesNames = str_contains($code, '$GLOBALS[$');
    preg_match_all('/\$(?!this\b|GLOBALS)(\w+)/', $computesNames ? $code : implode('', $statements[0]), $declared);
    preg_match_all('/\$GLOBALS\[[\'"](\w+)/', $code, $indexed);
    return ['argc', 'argv', ...$declared[1], ...$indexed[1]];
}

// The runner's other scripts, and those that a test starts, run as they are.
if (is_file(SCRIPT . 't')) {
    require __DIR__ . '/../../php/autoload.php';
    require __DIR__ . '/Companion.php';
    phasync::run(static function (): void {
        $isolates = getenv('CONFORMANCE_MODE') === 'isolate' ? [new Isolate(), new Isolate()] : null;
        $companion = phasync::go(
            $isolates === null ? phasync::scope(...) : $isolates[0]->run(...),
            [Companion::run(...)],
        );
        try {
            $isolates === null ? run_as_main_script() : $isolates[1]->run(run_as_main_script(...));
        } finally {
            phasync::cancel($companion);
        }
    });
    exit();
}
