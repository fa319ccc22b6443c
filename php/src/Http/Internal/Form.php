<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

use phasync\Http\RequestException;
use phasync\Http\UploadedFile;

/**
 * A form's fields and files, under their names as PHP would nest them. It owns the temporary files.
 *
 * PHP's settings bound the number of fields and of files. A form past them is refused, and never cut short.
 *
 * @internal
 */
final class Form
{
    /** @var array<array-key, mixed> */
    public array $fields = [];
    /** @var array<array-key, mixed> */
    public array $files = [];
    /** @var list<array{string, UploadedFile, int}> each file input's name, its file, and the error that `$_FILES` would have */
    private array $inputs = [];
    /** @var list<string> */
    private array $paths = [];

    public static function isMultipart(string $contentType): bool
    {
        return stripos($contentType, 'multipart/form-data') === 0;
    }

    public static function isUrlEncoded(string $contentType): bool
    {
        return stripos($contentType, 'application/x-www-form-urlencoded') === 0;
    }

    /** @return array<array-key, mixed> */
    public static function decode(string $text): array
    {
        if ($text === '') {
            return [];
        }
        $fields = [];
        // It only warns of what it drops.
        set_error_handler(static fn(int $_, string $why): never => throw new RequestException($why, 413));
        try {
            parse_str(str_replace("\0", '%00', $text), $fields);
        } finally {
            restore_error_handler();
        }
        return $fields;
    }

    /** @param iterable<string> $body */
    public function readMultipart(string $contentType, iterable $body): void
    {
        $fields = [];
        $files = [];
        $formLimit = 0;
        $partsLeft = (int) ini_get('max_input_vars') + (int) ini_get('max_file_uploads');
        foreach ((new Multipart($contentType, $body))->parts() as $headers => $content) {
            if ($partsLeft-- === 0) {
                throw new RequestException('The form has more fields than max_input_vars', 413);
            }
            $about = Multipart::parameters($headers['content-disposition'] ?? '');
            $name = $about['name'] ?? throw new RequestException('A part of the form has no name');
            if (($about['filename'] ?? '') !== '') {
                $file = $this->save($about['filename'], $headers['content-type'] ?? '', $content);
                $files[] = [$name, $file];
                $this->inputs[] = [$name, $file, self::errorOf($file, $formLimit)];
                continue;
            }
            $value = '';
            foreach ($content as $piece) {
                $value .= $piece;
            }
            // A browser sends an empty file name where no file was chosen.
            if (array_key_exists('filename', $about)) {
                $this->inputs[] = [$name, new UploadedFile('', '', 0, ''), UPLOAD_ERR_NO_FILE];
                continue;
            }
            $fields[] = [$name, $value];
            $formLimit = strcasecmp($name, 'MAX_FILE_SIZE') === 0 ? (int) $value : $formLimit;
        }
        $this->fields = self::nest($fields);
        $this->files = self::nest($files);
    }

    /**
     * Every file input, also one that is empty or too large, as `$_FILES` would have them.
     *
     * @param \Closure(UploadedFile, int): object $convert takes a file and its error
     * @return array<array-key, mixed>
     */
    public function inputs(\Closure $convert): array
    {
        return self::nest(array_map(static fn(array $it): array => [$it[0], $convert($it[1], $it[2])], $this->inputs));
    }

    /**
     * A Cookie header, as `$_COOKIE` would have it.
     *
     * @return array<array-key, mixed>
     */
    public static function cookies(string $header): array
    {
        [$named, $seen] = [[], []];
        foreach ($header === '' ? [] : explode(';', $header) as $pair) {
            [$name, $value] = Text::split(ltrim($pair, " \t"), '=');
            foreach (self::isPlain($name) ? [$name => ''] : self::decode(rawurlencode($name)) as $key => $shape) {
                // Of plain cookies with one name, the first has the closest path.
                if (\is_array($shape) || !isset($seen[$key])) {
                    $named[] = [$name, rawurldecode($value)];
                }
                $seen[$key] = true;
            }
        }
        return self::nest($named);
    }

    public function deleteFiles(): void
    {
        array_map(static fn(string $path): bool => @unlink($path), $this->paths);
        $this->paths = [];
    }

    /** Deletes the files of a request that no server made. */
    public function __destruct()
    {
        $this->deleteFiles();
    }

    /** Whether PHP takes a name as it is. It changes dots and spaces, and nests at brackets. */
    private static function isPlain(string $name): bool
    {
        return preg_match('/^[\w-]+$/D', $name) === 1;
    }

    private static function errorOf(UploadedFile $file, int $formLimit): int
    {
        $limit = @ini_parse_quantity((string) ini_get('upload_max_filesize'));
        return match (true) {
            $limit > 0 && $file->size > $limit => UPLOAD_ERR_INI_SIZE,
            $formLimit !== 0 && $file->size > $formLimit => UPLOAD_ERR_FORM_SIZE,
            default => UPLOAD_ERR_OK,
        };
    }

    /** @param iterable<string> $content */
    private function save(string $name, string $type, iterable $content): UploadedFile
    {
        if (count($this->paths) >= (int) ini_get('max_file_uploads')) {
            throw new RequestException('The form has more files than max_file_uploads', 413);
        }
        $path = tempnam((string) ini_get('upload_tmp_dir'), 'phasync-upload-');
        if ($path === false) {
            throw new \RuntimeException('Cannot make a temporary file for an upload');
        }
        $this->paths[] = $path;
        // Not 'w': ext4 writes a file that was truncated to the disk as it is closed.
        $file = fopen($path, 'cb');
        $size = 0;
        foreach ($content as $piece) {
            if ($file === false || fwrite($file, $piece) !== strlen($piece)) {
                throw new \RuntimeException("Cannot write an upload to {$path}");
            }
            $size += strlen($piece);
        }
        $name = (string) preg_replace('~^.*[/\\\\]|[\x00-\x1f\x7f]~s', '', $name);
        return new UploadedFile(trim($name, '.') === '' ? '' : $name, $type, $size, $path);
    }

    /**
     * @param list<array{string, string|object}> $named
     * @return array<array-key, mixed>
     */
    private static function nest(array $named): array
    {
        $isFlat = \count($named) <= (int) ini_get('max_input_vars');
        foreach ($named as [$name]) {
            $isFlat = $isFlat && self::isPlain($name);
        }
        if ($isFlat) {
            return array_column($named, 1, 0);
        }
        $query = '';
        foreach ($named as $index => [$name]) {
            $query .= rawurlencode($name) . "={$index}" . ((string) ini_get('arg_separator.input'))[0];
        }
        $tree = self::decode($query);
        array_walk_recursive($tree, static function (mixed &$leaf) use ($named): void {
            $leaf = $named[(int) $leaf][1];
        });
        /** @var array<array-key, mixed> */
        return $tree;
    }
}
