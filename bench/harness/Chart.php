<?php

declare(strict_types=1);

namespace bench;

/** An SVG with a panel of bars for each row, two abreast. Each panel has its own scale, from zero. */
final class Chart
{
    private const PANEL_WIDTH = 440;
    private const LONGEST_BAR = 260;
    private const LINE = 20;

    /** @param list<Row> $rows */
    public static function of(array $rows, string $caption): string
    {
        $body = '';
        $top = 28;
        foreach (array_chunk($rows, 2) as $pair) {
            foreach ($pair as $side => $row) {
                $left = 16 + ($side * self::PANEL_WIDTH);
                $body .= "<g transform=\"translate({$left} {$top})\">\n" . self::panel($row) . "</g>\n";
            }
            $top += self::LINE * (2 + max(array_map(static fn(Row $row) => \count($row->figures), $pair)));
        }
        [$width, $height] = [(2 * self::PANEL_WIDTH) + 16, $top + 12];
        $caption = htmlspecialchars("CPU time of a request. Shorter is better. {$caption}");
        return <<<SVG
            <svg xmlns="http://www.w3.org/2000/svg" width="{$width}" height="{$height}" viewBox="0 0 {$width} {$height}"
                 font-family="sans-serif" font-size="12" fill="#1f2328">
            <rect width="100%" height="100%" rx="6" fill="#fff"/>
            {$body}<text x="16" y="{$top}" font-size="11" fill="#59636e">{$caption}</text>
            </svg>

            SVG;
    }

    private static function panel(Row $row): string
    {
        $figures = $row->figures;
        asort($figures);
        $svg = '<text font-weight="bold">' . htmlspecialchars(str_replace('`', '', $row->label)) . "</text>\n";
        $y = 0;
        foreach ($figures as $name => $figure) {
            $y += self::LINE;
            $runtime = Runtime::from($name);
            $length = max(1, round((self::LONGEST_BAR * $figure) / max($figures)));
            $svg .= \sprintf(
                '<text x="66" y="%1$d" text-anchor="end">%2$s</text>'
                . '<rect x="74" y="%3$d" width="%4$d" height="14" fill="%5$s"/><text x="%6$d" y="%1$d">%7$s</text>'
                . "\n",
                $y,
                $runtime->title(),
                $y - 11,
                $length,
                $runtime === Runtime::Phasync ? '#0969da' : '#b6bec7',
                80 + $length,
                $row->unit->format($figure),
            );
        }
        return $svg;
    }
}
