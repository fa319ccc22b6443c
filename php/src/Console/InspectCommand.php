<?php

declare(strict_types=1);

namespace phasync\Console;

use phasync\Http\Internal\Text;

/**
 * The commands `phasync top` and `phasync dump`. They need no extension.
 *
 * @internal
 */
final class InspectCommand
{
    public const HELP = <<<'TEXT'
        Of top and dump, which show every server of this user's unless PID names one:
          --control DIR              As the server was given it
          --interval SECONDS         For top: between two looks. 1 by default, and 10 at most
          --once                     For top: print one screen and end, as it does in a pipe. Otherwise q ends it
          --json                     For dump: the trees as phasync::inspect() gives them

        TEXT;

    /** The seconds that a worker has for its answer. */
    private const TOP_TIMEOUT = 1.0;
    private const DUMP_TIMEOUT = 5.0;

    private readonly ControlDirectory $directory;
    private ?int $server = null;
    private float $interval = 1.0;
    private bool $isOnce = false;
    private bool $isJson = false;

    /** @param list<string> $words */
    public function __construct(
        private readonly string $command,
        array $words,
    ) {
        $path = (string) getenv('PHASYNC_CONTROL') === '' ? null : (string) getenv('PHASYNC_CONTROL');
        while (($word = array_shift($words)) !== null) {
            [$name, $text] = str_contains($word, '=') ? Text::split($word, '=') : [$word, null];
            $value = static function () use ($name, $text, &$words): string {
                return $text ?? array_shift($words) ?? throw new \ValueError("{$name} needs a value");
            };
            if ($name === '--control') {
                $path = $value();
            } elseif ($name === '--interval' && $command === 'top') {
                $this->interval = (float) (new Flag(Flag::SECONDS, ''))->read($name, $value());
            } elseif ($word === '--once' && $command === 'top') {
                $this->isOnce = true;
            } elseif ($word === '--json' && $command === 'dump') {
                $this->isJson = true;
            } elseif (preg_match('/^\d+$/D', $word) === 1 && $this->server === null) {
                $this->server = (int) $word;
            } else {
                throw new \ValueError("phasync {$command} does not take {$word}. See --help");
            }
        }
        if ($this->interval < 0.1 || $this->interval > 10.0) {
            throw new \ValueError('--interval must be from 0.1 to 10 seconds');
        }
        $this->directory = new ControlDirectory($path);
    }

    /** Returns the exit code. */
    public function run(): int
    {
        return $this->command === 'top' ? $this->top() : $this->dump();
    }

    /** @return list<array{server: int, process: int, answer: ?array<array-key, mixed>}> */
    private function ask(string $question, float $seconds): array
    {
        $workers = $this->directory->ask($question, $this->server, $seconds);
        if ($workers === []) {
            $which = $this->server === null ? 'No server' : "No server with the id {$this->server}";
            throw new \RuntimeException(
                "{$which} has a socket in {$this->directory->path}. Run this as the server's user, and with its --control",
            );
        }
        return $workers;
    }

    private function dump(): int
    {
        $workers = $this->ask($this->isJson ? 'tree' : 'dump', self::DUMP_TIMEOUT);
        if ($this->isJson) {
            $trees = array_map(static fn(array $it): array => [
                'server' => $it['server'],
                'pid' => $it['process'],
                'scope' => $it['answer']['tree'] ?? null,
            ], $workers);
            echo (string) json_encode($trees, JSON_UNESCAPED_SLASHES), "\n";
        } else {
            foreach ($workers as ['server' => $server, 'process' => $process, 'answer' => $answer]) {
                echo
                    "Process {$process} of server {$server}",
                    $answer === null ? ' ' . Top::silence($process) . "\n" : ":\n"
                ;
                echo Top::plain((string) ($answer['dump'] ?? '')), "\n";
            }
        }
        return \in_array(null, array_column($workers, 'answer'), true) ? 1 : 0;
    }

    private function top(): int
    {
        $top = new Top();
        $top->lines($this->ask('top', self::TOP_TIMEOUT));
        if ($this->isOnce || !stream_isatty(STDOUT)) {
            usleep(max(0, (int) ($this->interval * 1e6)));
            echo implode("\n", $top->lines($this->ask('top', self::TOP_TIMEOUT))), "\n";
            return 0;
        }
        $terminal = new Terminal();
        try {
            while (!$terminal->awaitQuit($this->interval)) {
                [$width, $height] = $terminal->size();
                $terminal->show($top->lines($this->ask('top', self::TOP_TIMEOUT), $width, $height - 1));
            }
            return 0;
        } finally {
            $terminal->restore();
        }
    }
}
