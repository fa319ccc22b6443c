<?php

declare(strict_types=1);

namespace bench;

/** One piece of work, the runtimes that can do it, and the rows that its figures fill. */
final class Benchmark
{
    /**
     * @param list<Runtime> $runtimes
     * @param \Closure(Runtime): array<string, float> $measure One run.
     * @param list<Row> $rows
     * @param float $runsPerRound More than one where the target is finer than the noise, less where there is none.
     */
    public function __construct(
        private readonly array $runtimes,
        private readonly \Closure $measure,
        public readonly array $rows,
        private readonly float $runsPerRound = 1,
    ) {}

    /**
     * The runtimes take turns, forwards and then backwards, so that a drift of the machine falls on all alike.
     *
     * @param list<Runtime> $columns
     */
    public function run(array $columns, int $rounds): void
    {
        $runtimes = array_filter($this->runtimes, static fn(Runtime $runtime) => \in_array($runtime, $columns, true));
        $runs = [];
        for ($turn = 0; $turn < ($rounds * $this->runsPerRound); ++$turn) {
            foreach (($turn % 2) === 0
                ? $runtimes
                : array_reverse($runtimes, preserve_keys: true) as $key => $runtime) {
                try {
                    $runs[$key][] = ($this->measure)($runtime);
                } catch (\RuntimeException $failure) {
                    fwrite(STDERR, "{$this->rows[0]->label}, {$runtime->title()}: {$failure->getMessage()}\n");
                    unset($runtimes[$key]);
                    array_map(static fn(Row $row) => $row->failed[] = $runtime->value, $this->rows);
                }
            }
        }
        foreach ($runtimes as $key => $runtime) {
            array_map(static fn(Row $row) => $row->record($runtime, $runs[$key]), $this->rows);
        }
    }
}
