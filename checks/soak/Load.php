<?php

declare(strict_types=1);

namespace phasync\soak;

use Closure;
use phasync;
use RuntimeException;

/** The clients, each of which repeats one visit. With a rate, each keeps to its share of that. */
final class Load
{
    /** @var list<string> */
    public array $problems = [];

    /** @var list<array{visit: Closure, interval: float, due: float}> */
    private array $clients = [];

    /** @param float $rate requests a second, or INF */
    public function __construct(
        private readonly float $rate,
    ) {}

    /**
     * @param float $percent of the rate, for all of these clients together
     * @param int $requests how many a visit makes, on average
     */
    public function add(Closure $visit, int $clients, float $percent, int $requests = 1): void
    {
        $interval = ($clients * $requests) / (($this->rate * $percent) / 100);
        array_push($this->clients, ...array_fill(0, $clients, [
            'visit' => $visit,
            'interval' => $interval,
            'due' => 0.0,
        ]));
    }

    /** Returns once the time is up and every visit has ended. Each of $events gets the time at which it is up. */
    public function run(float $seconds, Closure ...$events): void
    {
        $end = self::now() + $seconds;
        phasync::run(function () use ($end, $events): void {
            foreach (array_keys($this->clients) as $number) {
                phasync::go($this->repeat(...), [$number, $end]);
            }
            foreach ($events as $event) {
                phasync::go($this->attempt(...), [$event, $end]);
            }
        });
    }

    public static function now(): float
    {
        return hrtime(true) / 1e9;
    }

    private function repeat(int $number, float $end): void
    {
        ['visit' => $visit, 'interval' => $interval, 'due' => $due] = $this->clients[$number];
        while (($due = max($due, self::now())) < $end && count($this->problems) < 20) {
            phasync::sleep(max(0, $due - self::now()));
            $this->attempt($visit);
            // At even intervals, the visits would always overlap in the same way.
            $due += ($interval * random_int(50, 150)) / 100;
        }
        $this->clients[$number]['due'] = $due;
    }

    private function attempt(Closure $visit, mixed ...$arguments): void
    {
        $start = microtime(true);
        try {
            $visit(...$arguments);
        } catch (RuntimeException $problem) {
            $when = sprintf('from %s, for %.1f s', date('H:i:s', (int) $start), microtime(true) - $start);
            $this->problems[] = (new \ReflectionFunction($visit))->name . " ({$when}): {$problem->getMessage()}";
        }
    }
}
