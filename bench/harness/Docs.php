<?php

declare(strict_types=1);

namespace bench;

/** Writes the figures of one part between its markers in docs/. */
final class Docs
{
    private const FOLDER = __DIR__ . '/../../docs';

    /**
     * @param list<Row> $rows
     * @param list<Runtime> $columns
     */
    public static function publish(string $part, array $rows, array $columns, string $setting): void
    {
        $main = array_filter($rows, static fn(Row $row) => $row->isMain);
        $lost = array_filter($rows, static fn(Row $row) => !$row->isMain && $row->missed() !== []);
        $losses = $lost === [] ? '' : "\n" . Table::ofMissed($lost);
        self::replace('performance.md', $part, Table::of($main, $columns) . "{$losses}\n{$setting}\n");
        self::replace('contributing/benchmarks.md', $part, Table::of($rows, $columns) . "\n{$setting}\n");
        $charted = array_filter($rows, static fn(Row $row) => $row->isCharted && $row->figures !== []);
        if ($charted !== []) {
            file_put_contents(self::FOLDER . '/performance.svg', Chart::of($charted, $setting));
        }
    }

    private static function replace(string $name, string $part, string $text): void
    {
        $between = "/<!-- figures: {$part} -->\\n\\K.*?(?=<!-- end of figures -->)/s";
        $path = self::FOLDER . "/{$name}";
        $page = preg_replace_callback($between, static fn() => "\n{$text}\n", file_get_contents($path), count: $found);
        if ($found !== 1) {
            throw new \RuntimeException("docs/{$name} has lost the markers of its figures");
        }
        file_put_contents($path, $page);
    }
}
