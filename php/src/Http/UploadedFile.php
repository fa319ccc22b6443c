<?php

declare(strict_types=1);

namespace phasync\Http;

/** A file of a form. It is deleted when its request ends, unless it has been moved. */
final class UploadedFile
{
    /**
     * @internal
     * @param string $name what the client calls it, without any directory. Do not trust it, or the type
     */
    public function __construct(
        public readonly string $name,
        public readonly string $type,
        public readonly int $size,
        public readonly string $path,
    ) {}

    /** Moves it, with the permissions that a new file would have. */
    public function moveTo(string $destination): void
    {
        if (!@rename($this->path, $destination)) {
            throw new \RuntimeException(
                "Cannot move the upload to {$destination}: " . (error_get_last()['message'] ?? ''),
            );
        }
        chmod($destination, 0o666 & ~umask());
    }
}
