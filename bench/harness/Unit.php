<?php

declare(strict_types=1);

namespace bench;

enum Unit: string
{
    case Nanoseconds = ' ns';
    case Microseconds = ' µs';
    case Milliseconds = ' ms';
    case Bytes = ' B';
    case Kibibytes = ' KiB';
    case Mebibytes = ' MiB';
    case Times = '×';
    case Count = '';

    /** Programs report nanoseconds and bytes. */
    public function convert(float $reported): float
    {
        return $reported
        / match ($this) {
            self::Microseconds => 1e3,
            self::Milliseconds => 1e6,
            self::Kibibytes => 1024,
            self::Mebibytes => 1 << 20,
            default => 1,
        };
    }

    /** To three digits. */
    public function format(float $figure): string
    {
        $decimals = $figure > 0 ? max(0, min(3, 2 - (int) floor(log10($figure)))) : 0;
        return number_format($figure, $decimals) . $this->value;
    }
}
