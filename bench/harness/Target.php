<?php

declare(strict_types=1);

namespace bench;

/** A bound on our figure, or on its ratio to a peer's. */
final class Target
{
    public const MISSED = '**missed**';

    /** @param '≤'|'<'|'≥' $relation */
    public function __construct(
        private readonly string $relation,
        private readonly float $bound,
        public readonly ?Runtime $peer = null,
    ) {}

    /** @param array<string, float> $figures By runtime. */
    public function judge(array $figures, Unit $unit): string
    {
        $bound = $this->peer === null ? "{$this->bound}{$unit->value}" : "{$this->bound}× {$this->peer->title()}";
        $ours = $figures[Runtime::Phasync->value] ?? null;
        $base = $this->peer === null ? 1 : $figures[$this->peer->value] ?? null;
        if ($ours === null || $base === null) {
            return "{$this->relation} {$bound}: not measured";
        }
        $figure = fdiv($ours, $base);
        $isMet = match ($this->relation) {
            '≤' => $figure <= $this->bound,
            '<' => $figure < $this->bound,
            '≥' => $figure >= $this->bound,
        };
        $ratio = $this->peer === null ? '' : ' (' . Unit::Times->format($figure) . ')';
        return "{$this->relation} {$bound}: " . ($isMet ? 'met' : self::MISSED) . $ratio;
    }
}
