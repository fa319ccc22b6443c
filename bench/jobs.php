<?php

// The benchmarks of `phasync run`.

declare(strict_types=1);

namespace bench;

function jobs(float $scale): \Generator
{
    $copies = (int) ceil(200 * $scale);
    yield 'jobs/memory' => new Benchmark(
        [Runtime::Phasync, Runtime::Fibers],
        static fn(Runtime $it) => Runtime::Fibers->measure('./jobs', [
            $it === Runtime::Phasync ? 'copies' : 'processes',
            $copies,
        ]),
        [new Row(
            "200 of Laravel's `queue:work`: memory (PSS)",
            Unit::Mebibytes,
            [new Target('≤', 0.15, Runtime::Fibers)],
            'bytes',
        )],
        runsPerRound: 0.2,
    );
}
