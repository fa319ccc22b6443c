<?php

declare(strict_types=1);

require_once __DIR__ . '/setup.php';

/** A PHP process that runs beside the test, which talks to it by signals and reads its lines. */
final class Program
{
    public readonly int $id;

    /** Every line so far, of its output and its errors. */
    public string $said = '';

    private mixed $process;
    private mixed $output;
    private mixed $script = null;

    /** Of one that had ended by the time its id was asked for. Before PHP 8.3, proc_close() then gives -1. */
    private readonly ?int $earlyExitCode;

    public function __construct(array $command)
    {
        $pipes = [];
        $this->process = proc_open($command, [1 => ['socket'], 2 => ['redirect', 1]], $pipes);
        $status = proc_get_status($this->process);
        [$this->id, $this->earlyExitCode] = [$status['pid'], $status['running'] ? null : $status['exitcode']];
        $this->output = $pipes[1];
        stream_set_timeout($this->output, (int) getenv('TEST_PATIENCE') ?: 30);
    }

    public function __destruct()
    {
        if (is_resource($this->process)) {
            proc_terminate($this->process, SIGKILL);
        }
    }

    /** Runs $code with this file loaded. */
    public static function ofCode(string $code, string ...$options): self
    {
        $script = tmpfile();
        fwrite($script, '<?php require ' . var_export(__FILE__, true) . '; ' . $code);
        $program = new self(self::command(...$options, ...[stream_get_meta_data($script)['uri']]));
        $program->script = $script;
        return $program;
    }

    public static function command(string ...$arguments): array
    {
        return php_command(
            '-d',
            'display_errors=1',
            '-d',
            'log_errors=0',
            '-d',
            'opcache.file_update_protection=0',
            ...$arguments,
        );
    }

    /** Reads up to the next line that matches, and returns the first group, or the line. */
    public function expect(string $pattern): string
    {
        $found = [];
        while (($line = fgets($this->output)) !== false) {
            $this->said .= $line;
            if (preg_match("~{$pattern}~", $line, $found) === 1) {
                return $found[1] ?? rtrim($line);
            }
        }
        throw new RuntimeException("No line like {$pattern} in:\n{$this->said}");
    }

    /** What it has printed since the last read, without waiting. */
    public function readSoFar(): string
    {
        stream_set_blocking($this->output, enable: false);
        $this->said .= $text = (string) stream_get_contents($this->output);
        stream_set_blocking($this->output, enable: true);
        return $text;
    }

    public function signal(int $signal): void
    {
        proc_terminate($this->process, $signal);
    }

    /** Reads until no process holds its output, and returns its exit code. */
    public function finish(): int
    {
        $this->said .= stream_get_contents($this->output);
        $code = feof($this->output)
            ? proc_close($this->process)
            : throw new RuntimeException("Still runs:\n{$this->said}");
        return $this->earlyExitCode ?? $code;
    }
}

/** One line in one write, so that those of several processes do not mix. */
function say(string $line): void
{
    echo "{$line}\n";
}

/** The ids of the children of a process, zombies too. */
function children_of(int $id): array
{
    $children = [];
    foreach (glob('/proc/[0-9]*/stat') as $file) {
        if (preg_match("/\\) \\S {$id} /", (string) @file_get_contents($file)) === 1) {
            $children[] = (int) substr($file, 6);
        }
    }
    return $children;
}

function is_running(int $id): bool
{
    return preg_match('/\) [^ZX] /', (string) @file_get_contents("/proc/{$id}/stat")) === 1;
}

function wait_until(Closure $condition): void
{
    for ($tries = 0; !$condition(); ++$tries) {
        $tries < 3000 ? usleep(10_000) : throw new RuntimeException('It never happened');
    }
}
