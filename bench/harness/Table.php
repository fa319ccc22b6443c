<?php

declare(strict_types=1);

namespace bench;

/** Markdown, aligned so that it also reads well in a terminal. */
final class Table
{
    /**
     * A runtime with nothing to show in these rows gets no column.
     *
     * @param array<Row> $rows
     * @param list<Runtime> $runtimes
     */
    public static function of(array $rows, array $runtimes): string
    {
        $columns = ['' => static fn(Row $row) => $row->label];
        foreach ($runtimes as $runtime) {
            $columns[$runtime->title()] = static fn(Row $row) => self::cell($row, $runtime);
        }
        $columns['Requests a second'] = static fn(Row $row) => self::pair($row, $row->rates);
        $columns['p99, ms'] = static fn(Row $row) => self::pair($row, $row->latencies);
        $columns = array_filter($columns, static fn(\Closure $cell) => implode('', array_map($cell, $rows)) !== '');
        return self::draw($rows, [...$columns, 'Target' => static fn(Row $row) => implode('; ', $row->verdicts())]);
    }

    /** @param array<Row> $rows */
    public static function ofMissed(array $rows): string
    {
        return self::draw($rows, [
            'Other rows that miss a target' => static fn(Row $row) => $row->label,
            Runtime::Phasync->title() => static fn(Row $row) => self::cell($row, Runtime::Phasync),
            'Target' => static fn(Row $row) => implode('; ', $row->missed()),
        ]);
    }

    /**
     * @param array<Row> $rows
     * @param array<string, \Closure(Row): string> $columns By their titles.
     */
    private static function draw(array $rows, array $columns): string
    {
        $lines = [array_keys($columns)];
        foreach ($rows as $row) {
            $lines[] = array_map(static fn(\Closure $cell) => $cell($row), array_values($columns));
        }
        $last = \count($columns) - 1;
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

    /** @param array<string, float> $figures By runtime. Ours is shown, and then its rival's. */
    private static function pair(Row $row, array $figures): string
    {
        if (!isset($figures[Runtime::Phasync->value])) {
            return '';
        }
        $both = array_filter([$figures[Runtime::Phasync->value], $figures[$row->rival()->value] ?? null]);
        return implode(' / ', array_map(Unit::Count->format(...), $both));
    }

    private static function width(string $text): int
    {
        return preg_match_all('/./u', $text);
    }
}
