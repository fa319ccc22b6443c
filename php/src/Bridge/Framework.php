<?php

declare(strict_types=1);

namespace phasync\Bridge;

/** @internal */
interface Framework
{
    /** @var string the name of a float that its front controller defines for each request, if there is one */
    public const START = '';

    /**
     * @param string $words the front controller, without spaces and comments
     * @return Plan|string|null see Frameworks::recognise()
     */
    public static function plan(string $words, string $public): Plan|string|null;

    /** @param list<string> $files */
    public function boot(Watch $watch, array $files, int $point): void;

    /** @return array<string, list<string>> for each of its classes of autoloader, the properties that are only caches */
    public function loaders(): array;

    /**
     * Whether the file is the framework's own product, or is included by that, and is the same for every request.
     *
     * @param list<array{file?: string, object?: object, ...}> $frames
     */
    public function isGenerated(string $file, array $frames): bool;
}
