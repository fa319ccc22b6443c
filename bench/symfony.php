<?php

// The benchmarks of an unchanged Symfony application, beside PHP-FPM.

declare(strict_types=1);

namespace bench;

function symfony(float $scale): \Generator
{
    foreach ([4, 100] as $count) {
        $measure = static function (Runtime $runtime) use ($count, $scale): array {
            $program = [__DIR__ . '/../scripts/with-servers', ...Runtime::Fibers->command('./symfony')];
            $output = (new Process([...$program, $runtime->value, $count, (int) ceil(4000 * $scale)]))->finish();
            return json_decode($output, associative: true) ?? throw new \RuntimeException("Not figures: {$output}");
        };
        $title = "Symfony with Twig and Doctrine, {$count} at once";
        yield "applications/symfony-{$count}" => new Benchmark(
            [Runtime::Phasync, Runtime::Fpm, Runtime::Preloading],
            $measure,
            [new Row($title, Unit::Microseconds, [new Target('≤', 0.6, Runtime::Fpm)], isMain: true)],
            runsPerRound: 0.6,
        );
    }
}
