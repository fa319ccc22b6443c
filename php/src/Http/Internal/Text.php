<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

/** @internal */
final class Text
{
    /** @return array{string, string} what comes before the first $mark, and what after, which is empty if there is none */
    public static function split(string $text, string $mark): array
    {
        $at = strpos($text, $mark);
        return $at === false ? [$text, ''] : [substr($text, 0, $at), substr($text, $at + strlen($mark))];
    }
}
