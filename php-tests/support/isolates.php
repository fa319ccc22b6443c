<?php

declare(strict_types=1);

require_once __DIR__ . '/engines.php';

/** The results of $fn(1) to $fn($count), each in an isolate of its own, all at once. */
function in_isolates(int $count, Closure $fn): array
{
    $start = static fn(int $me): Fiber => phasync::go((new phasync\Isolate())->run(...), [static fn() => $fn($me)]);
    return phasync::run(static fn(): array => array_map(phasync::await(...), array_map($start, range(1, $count))));
}

/** The results of $fn(1) to $fn($count), each in a coroutine of its own, all at once. */
function together(int $count, Closure $fn): array
{
    $start = static fn(int $me): Fiber => phasync::go($fn, [$me]);
    return phasync::run(static fn(): array => array_map(phasync::await(...), array_map($start, range(1, $count))));
}

function isolated(Closure $fn): mixed
{
    return (new phasync\Isolate())->run($fn);
}

function show(string $name, mixed ...$values): void
{
    $encode = static fn(mixed $value): string => json_encode(
        $value,
        JSON_UNESCAPED_SLASHES | JSON_PRESERVE_ZERO_FRACTION,
    );
    echo $name, ': ', implode(' ', array_map($encode, $values)), "\n";
}

/** The path of a new file with that code, which is removed when the process ends. */
function code_file(string $code): string
{
    $path = tempnam(sys_get_temp_dir(), 'phasync');
    file_put_contents($path, "<?php {$code}");
    register_shutdown_function(unlink(...), $path);
    return $path;
}
