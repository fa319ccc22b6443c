<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

use Closure;
use phasync\Http\Options;
use phasync\Http\Request;
use phasync\Http\Response;
use phasync\Http\Server;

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
               phasync top [PID]               the workers and requests of a running server, live
               phasync dump [PID]              the stacks of all its coroutines

        SIGHUP reloads the code and the certificate, and SIGTERM lets the requests in hand finish.
        A SIZE is bytes, or such as 64K or 10M. With 0 SECONDS there is no limit. Limits are those of each worker.

        TEXT;

    /** @param list<string> $words what follows the command's name */
    public static function main(array $words): int
    {
        if (array_intersect($words, ['--help', '-h']) !== [] || ($words[0] ?? 'help') === 'help') {
            echo self::USAGE, "\n", Arguments::help(), "\n", Inspector::HELP;
            return $words === [] ? 2 : 0;
        }
        if ($words[0] === '--version') {
            $version = phpversion('phasync');
            echo 'phasync ', $version === false ? 'without its extension' : $version, ', PHP ', PHP_VERSION, "\n";
            return 0;
        }
        return self::report(static function () use ($words): int {
            $command = (string) array_shift($words);
            if ($command === 'top' || $command === 'dump') {
                return (new Inspector($command, $words))->run();
            }
            if ($command !== 'serve') {
                throw new \ValueError(
                    preg_match('/^-[dc]/', $command) === 1
                        ? Arguments::OF_PHP
                        : "There is no command {$command}. Try: phasync serve app.php",
                );
            }
            $arguments = new Arguments($words);
            if (count($arguments->operands) !== 1) {
                throw new \ValueError('Name one file that returns a handler, or one directory: phasync serve app.php');
            }
            $path = $arguments->operands[0];
            self::serve($arguments, $path, static function () use ($path): string {
                if (is_file("{$path}/public/index.php") && !is_file("{$path}/index.php")) {
                    fwrite(STDERR, "phasync: This serves every file of the project. Did you mean {$path}/public?\n");
                }
                return $path;
            });
            return 0;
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
        return self::report(static function () use ($words, $make): int {
            $arguments = new Arguments($words);
            if ($arguments->operands !== []) {
                throw new \ValueError("It takes only the flags of phasync serve, and not {$arguments->operands[0]}");
            }
            self::serve($arguments, 'The application', $make);
            return 0;
        });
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

    /** @param Closure(): (string|Closure(Request): ?Response) $application */
    private static function serve(Arguments $arguments, string $name, Closure $application): void
    {
        // @mago-expect analysis:mixed-argument Each flag has read its value as its type.
        $options = new Options(
            ...$arguments->values
            + ['workers' => ($arguments->values['watch'] ?? false) === true ? 1 : Process::cores()],
        );
        Process::prepare();
        $server = new Server($application(), $options);
        // A framework that the application boots must not take this for a console.
        \phasync\ext\sapi_rename();
        try {
            $server->run(static function () use ($server): void {
                foreach ($server->urls as $url) {
                    fwrite(STDOUT, "Listening on {$url}\n"); // Past the buffer of `output_handler`.
                }
                fwrite(STDOUT, $server->metricsUrl === null ? '' : "Metrics on {$server->metricsUrl}\n");
            });
        } catch (\Throwable $error) {
            // One of the library's own says it all. Of the application's, the place matters.
            $isOwn = str_starts_with($error->getFile(), dirname(__DIR__, 2) . '/');
            throw new \RuntimeException(
                $isOwn ? $error->getMessage() : "{$name} has failed with " . ErrorLog::describe($error),
            );
        }
    }
}
