<?php

declare(strict_types=1);

namespace bench;

/** Markdown, aligned so that it also reads well in a terminal. */
final class Table
{
    /**
     * @param list<Row> $rows
     * @param list<Runtime> $columns
     */
    public static function of(array $rows, array $columns): string
    {
        $lines = [['', ...array_map(static fn(Runtime $runtime) => $runtime->title(), $columns), 'Target']];
        foreach ($rows as $row) {
            $verdicts = array_map(static fn(Target $it) => $it->judge($row->figures, $row->unit), $row->targets);
            $cells = array_map(static fn(Runtime $runtime) => self::cell($row, $runtime), $columns);
            $lines[] = [$row->label, ...$cells, implode('; ', $verdicts)];
        }
        $last = \count($columns) + 1;
        $width = static fn(int $column) => max(3, ...array_map(self::width(...), array_column($lines, $column)));
        $widths = array_map($width, range(0, $last - 1));
        $rules = array_map(static fn(int $width) => str_repeat('-', $width - 1) . ':', \array_slice($widths, 1));
        array_splice($lines, 1, 0, [[str_repeat('-', $widths[0]), ...$rules, '---']]);

        $text = '';
        foreach ($lines as $cells) {
            foreach ($widths as $column => $width) {
                $padding = str_repeat(' ', $width - self::width($cells[$column]));
                $text .= $column === 0 ? "| {$cells[0]}{$padding} " : "| {$padding}{$cells[$column]} ";
            }
            $text .= "| {$cells[$last]} |\n";
        }
        return $text;
    }

    private static function cell(Row $row, Runtime $runtime): string
    {
        if (isset($row->figures[$runtime->value])) {
            return $row->unit->format($row->figures[$runtime->value]);
        }
        return \in_array($runtime->value, $row->failed, true) ? 'failed' : '';
    }

    private static function width(string $text): int
    {
        return preg_match_all('/./u', $text);
    }
}
