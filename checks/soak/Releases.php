<?php

declare(strict_types=1);

namespace phasync\soak;

use RuntimeException;

/** The folders of the Laravel application, and the link `current`, which leads to one of them. */
final class Releases
{
    private const APPS = __DIR__ . '/../../php-tests/apps';

    public readonly string $current;
    public int $latest = 0;

    private readonly string $root;
    private readonly array $files;

    public function __construct()
    {
        $this->root = new_directory();
        $this->current = "{$this->root}/current";
        $probe = ['public/memory.php' => 'echo require ' . var_export(__DIR__ . '/memory.php', true) . ';'];
        $stock = require self::APPS . '/kept-laravel.php';
        $this->files = $probe + array_intersect_key($stock, ['public/index.php' => 0, 'vendor/autoload.php' => 0]);
        foreach ($probe + ['public/index.php' => 'echo "No framework";'] as $name => $code) {
            put_file("{$this->root}/empty/{$name}", $code);
        }
        $this->deploy();
    }

    public function deploy(): void
    {
        $folder = "{$this->root}/" . ($this->latest + 1);
        foreach ($this->files as $name => $code) {
            put_file("{$folder}/{$name}", $code);
        }
        $copy = ['cp', '-r', self::APPS . '/laravel/bootstrap', self::APPS . '/laravel/config', $folder];
        $overlay = ['cp', '-r', __DIR__ . '/laravel/.', $folder];
        $said = output_of(without_descriptors(...$copy)) . output_of(without_descriptors(...$overlay));
        $said === '' || throw new RuntimeException($said);
        $this->latest++;
        $this->link((string) $this->latest);
    }

    /** @param string $name a release's number, or `empty` for a site that has no boot to keep */
    public function link(string $name): void
    {
        symlink($name, "{$this->current}.new");
        rename("{$this->current}.new", $this->current);
    }
}
