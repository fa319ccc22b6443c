<?php

declare(strict_types=1);

namespace bench;

/** A column of the table: something that runs programs. */
enum Runtime: string
{
    case Phasync = 'phasync';
    case Swoole = 'swoole';
    case Workerman = 'workerman';
    case Fpm = 'fpm';
    case Preloading = 'preload';
    case Revolt = 'revolt';
    case Fibers = 'fibers';
    case Node = 'node';
    case Go = 'go';
    case C = 'c';

    private const ROOT = __DIR__ . '/../..';

    public function title(): string
    {
        return match ($this) {
            self::Phasync => 'phasync',
            self::Fibers => 'Plain PHP',
            self::Fpm => 'PHP-FPM',
            default => $this->name,
        };
    }

    public function isInstalled(): bool
    {
        return match ($this) {
            self::Phasync, self::Fibers => true,
            self::Swoole => (bool) getenv('SWOOLE_SO'),
            self::Workerman => (bool) getenv('WORKERMAN_DIR'),
            self::Revolt => (bool) getenv('REVOLT_DIR'),
            self::Node, self::Go => Machine::has($this->value),
            self::C => Machine::has('cc'),
            self::Fpm, self::Preloading => glob('/usr/sbin/php-fpm*') !== [],
        };
    }

    /** Null for what has no version of its own worth naming. */
    public function version(): ?string
    {
        $command = match ($this) {
            self::Swoole => [...$this->php(), '-r', 'echo SWOOLE_VERSION;'],
            self::Node => ['node', '--version'],
            self::Go => ['go', 'env', 'GOVERSION'],
            default => null,
        };
        return $command === null ? null : trim((new Process($command))->finish(), "gov\n");
    }

    /** The command for a program in bench/programs. A name without a folder is one of this runtime's own. */
    public function command(string $program, bool $jit = false): array
    {
        $path = self::ROOT . '/bench/programs/' . (str_contains($program, '/') ? '' : "{$this->value}/") . $program;
        return match ($this) {
            self::Node => ['node', "{$path}.mjs"],
            self::Go => ['env', 'GOMAXPROCS=1', self::compile("{$path}.go", ['env', 'CGO_ENABLED=0', 'go', 'build'])],
            self::C => [self::compile("{$path}.c", ['cc', '-O2'])],
            default => [...$this->php($jit), "{$path}.php"],
        };
    }

    /** Runs a program to its end, and returns its figures. */
    public function measure(string $program, array $arguments, bool $jit = false): array
    {
        $output = (new Process([...$this->command($program, $jit), ...$arguments]))->finish();
        return json_decode($output, associative: true) ?? throw new \RuntimeException("Not figures: {$output}");
    }

    public function php(bool $jit = false): array
    {
        $settings = [
            'opcache.enable_cli=1',
            'opcache.file_update_protection=0', // Or a fresh checkout would run unoptimised.
            ...($jit ? ['opcache.jit=tracing', 'opcache.jit_buffer_size=32M'] : ['opcache.jit=disable']),
            'memory_limit=-1',
            'zend.assertions=-1',
            'display_errors=stderr',
            'log_errors=0',
            ...match ($this) {
                self::Phasync => ['extension=' . (getenv('MODULE') ?: self::ROOT . '/modules/phasync.so')],
                self::Swoole => ['extension=' . getenv('SWOOLE_SO')],
                default => [],
            },
        ];
        return ['env', "BENCH_RUNTIME={$this->value}", PHP_BINARY, ...preg_filter('/^/', '-d', $settings)];
    }

    private static function compile(string $source, array $compiler): string
    {
        $binary = self::ROOT . '/target/bench/' . strtr(basename($source), '.', '-');
        if (!is_file($binary) || filemtime($binary) < filemtime($source)) {
            is_dir(\dirname($binary)) || mkdir(\dirname($binary), recursive: true);
            (new Process([...$compiler, '-o', $binary, $source]))->finish();
        }
        return $binary;
    }
}
