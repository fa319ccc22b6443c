<?php

declare(strict_types=1);

namespace phasync\Console;

use Closure;
use phasync\Http\Internal\Process;
use phasync\Http\Request;
use phasync\Http\Response;

/**
 * The `phasync` command. It ends with 2 for a mistake in its arguments, and with 1 if the server cannot start.
 *
 * @internal
 */
final class Command
{
    private const USAGE = <<<'TEXT'
        Usage: phasync serve FILE [FLAG...]    FILE returns a handler: fn (Request $request): Response
               phasync serve DIR [FLAG...]     DIR is a document root: its files, and its scripts as under PHP-FPM
               phasync run [FLAG...] SCRIPT    copies of a command-line script, such as a queue worker
               phasync top [PID]               the workers and requests of a running server, live
               phasync dump [PID]              the stacks of all its coroutines

        SIGHUP reloads the code and the certificate, and SIGTERM lets the requests in hand finish.
        A SIZE is bytes, or such as 64K or 10M. With 0 SECONDS there is no limit. Limits are those of each worker.
        Each flag can also be a variable of the environment: --max-body is PHASYNC_MAX_BODY.

        TEXT;

    /** @param list<string> $words what follows the command's name */
    public static function main(array $words): int
    {
        // What follows the script's name is the script's, `--help` too.
        if (($words[0] ?? '') === 'run') {
            return self::report(static fn(): int => RunCommand::main(\array_slice($words, 1)));
        }
        if (array_intersect($words, ['--help', '--help-all', '-h']) !== [] || ($words[0] ?? 'help') === 'help') {
            echo self::USAGE, "\n", Arguments::help(in_array('--help-all', $words, true)), "\n", InspectCommand::HELP;
            return $words === [] ? 2 : 0;
        }
        if ($words[0] === '--version') {
            // The extension may be installed and not turned on, which is enough for the other commands.
            if (!\extension_loaded('phasync')) {
                Process::prepare('.');
            }
            $version = phpversion('phasync');
            echo 'phasync ', $version === false ? 'without its extension' : $version, ', PHP ', PHP_VERSION, "\n";
            return 0;
        }
        return self::report(static function () use ($words): int {
            $command = (string) array_shift($words);
            if ($command === 'top' || $command === 'dump') {
                return (new InspectCommand($command, $words))->run();
            }
            if ($command !== 'serve') {
                throw new \ValueError(
                    preg_match('/^-[dc]/', $command) === 1
                        ? Arguments::OF_PHP
                        : "There is no command {$command}. Try: phasync serve app.php",
                );
            }
            return ServeCommand::main($words);
        });
    }

    /**
     * `phasync serve` for a program that has its handler in hand.
     *
     * @param list<string> $words the flags
     * @param Closure(): (Closure(Request): ?Response) $make is called once PHP has the extension
     */
    public static function serveHandler(array $words, Closure $make): int
    {
        return self::report(static fn(): int => ServeCommand::withHandler($words, $make));
    }

    /** @param Closure(): int $action */
    private static function report(Closure $action): int
    {
        try {
            return $action();
        } catch (\ValueError|\RuntimeException $error) {
            fwrite(STDERR, "phasync: {$error->getMessage()}\n");
            return $error instanceof \ValueError ? 2 : 1;
        }
    }
}
