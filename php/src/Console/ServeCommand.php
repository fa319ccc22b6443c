<?php

declare(strict_types=1);

namespace phasync\Console;

use Closure;
use phasync\Http\Internal\ErrorLog;
use phasync\Http\Internal\Process;
use phasync\Http\Options;
use phasync\Http\Request;
use phasync\Http\Response;
use phasync\Http\Server;

/**
 * `phasync serve`: makes a Server from the flags, and runs it.
 *
 * @internal
 */
final class ServeCommand
{
    /** @param list<string> $words what follows `serve` */
    public static function main(array $words): int
    {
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
    }

    /**
     * Serves a handler that the program has made itself.
     *
     * @param list<string> $words the flags
     * @param Closure(): (Closure(Request): ?Response) $make is called once PHP has the extension
     */
    public static function withHandler(array $words, Closure $make): int
    {
        $arguments = new Arguments($words);
        if ($arguments->operands !== []) {
            throw new \ValueError("It takes only the flags of phasync serve, and not {$arguments->operands[0]}");
        }
        self::serve($arguments, 'The application', $make);
        return 0;
    }

    /** @param Closure(): (string|Closure(Request): ?Response) $application */
    private static function serve(Arguments $arguments, string $name, Closure $application): void
    {
        // @mago-expect analysis:mixed-argument Each flag has read its value as its type.
        $options = new Options(
            ...$arguments->values
            + ['workers' => ($arguments->values['watch'] ?? false) === true ? 1 : Process::cores()],
        );
        Process::prepare($name);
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
            $isOwn = str_starts_with($error->getFile(), dirname(__DIR__) . '/');
            throw new \RuntimeException(
                $isOwn ? $error->getMessage() : "{$name} has failed with " . ErrorLog::describe($error),
            );
        }
    }
}
