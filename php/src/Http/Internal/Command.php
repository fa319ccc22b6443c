<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

use phasync\Http\Options;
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
               phasync serve DIR [FLAG...]     the static files of DIR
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
        try {
            $command = array_shift($words);
            if ($command === 'top' || $command === 'dump') {
                return (new Inspector($command, $words))->run();
            }
            if ($command !== 'serve') {
                throw new \ValueError("There is no command {$command}. Try: phasync serve app.php");
            }
            self::serve(new Arguments($words));
            return 0;
        } catch (\ValueError|\RuntimeException $error) {
            fwrite(STDERR, "phasync: {$error->getMessage()}\n");
            return $error instanceof \ValueError ? 2 : 1;
        }
    }

    private static function serve(Arguments $arguments): void
    {
        if (count($arguments->operands) !== 1) {
            throw new \ValueError('Name one file that returns a handler, or one directory: phasync serve app.php');
        }
        // @mago-expect analysis:mixed-argument Each flag has read its value as its type.
        $options = new Options(
            ...$arguments->values
            + ['workers' => ($arguments->values['watch'] ?? false) === true ? 1 : Process::cores()],
        );
        Process::prepare();
        $server = new Server($arguments->operands[0], $options);
        try {
            $server->run(static function () use ($server): void {
                foreach ($server->urls as $url) {
                    echo "Listening on {$url}\n";
                }
                echo $server->metricsUrl === null ? '' : "Metrics on {$server->metricsUrl}\n";
            });
        } catch (\Throwable $error) {
            // One of the library's own says it all. Of the application's, the place matters.
            $isOwn = str_starts_with($error->getFile(), dirname(__DIR__, 2) . '/');
            throw new \RuntimeException(
                $isOwn
                    ? $error->getMessage()
                    : "{$arguments->operands[0]} has failed with " . ErrorLog::describe($error),
            );
        }
    }
}
