<?php

/** As auto_prepend_file: runs the test in a coroutine, beside another that takes every turn it can get. */

declare(strict_types=1);

namespace phasync\conformance;

use phasync;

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
    require __DIR__ . '/../php/autoload.php';
    phasync::run(static function (): void {
        $companion = phasync::go(static fn(): mixed => phasync::scope(static function (): never {
            for ($GLOBALS['phasync_companion_turns'] = 0;; $GLOBALS['phasync_companion_turns']++) {
                phasync::sleep(0.002);
            }
        }));
        try {
            run_as_main_script();
        } finally {
            phasync::cancel($companion);
        }
    });
    exit();
}
