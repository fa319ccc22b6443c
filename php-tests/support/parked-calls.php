<?php

declare(strict_types=1);

require_once __DIR__ . '/hooks.php';

/**
 * Ends a process in each abrupt way while the calls that $setUp returns are parked.
 *
 * @param string $setUp the body of a function that returns a list of closures
 */
function end_while_parked(string $setUp): void
{
    $endings = [
        'exit' => 'exit(7);',
        'an uncaught exception' => 'throw new Exception("uncaught");',
        'a fatal error' => 'eval("function strlen() {}");',
        'the memory limit' => 'ini_set("memory_limit", "32M"); str_repeat("x", 1 << 44);',
    ];
    foreach ($endings as $name => $ending) {
        [$output, $status] = run_php(
            'require '
            . var_export(__DIR__ . '/servers.php', true)
            . ";
            register_shutdown_function(fn () => print phasync::run(fn () => parks(fn () => usleep(1)) ? ' shutdown' : ''));
            phasync::run(function () {
                \$calls = (function () { {$setUp} })();
                foreach (\$calls as \$call) {
                    phasync::go(fn () => print 'RETURNED ' . json_encode(\$call()));
                }
                phasync::sleep(0.05);
                {$ending}
            });",
        );
        $found = [];
        preg_match_all('/Fatal error|Warning|Notice|RETURNED.*|shutdown|==\d+==.*/', $output, $found);
        echo "{$name}: status {$status}, ", implode(', ', $found[0]), "\n";
    }
}
