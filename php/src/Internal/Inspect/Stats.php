<?php

declare(strict_types=1);

namespace phasync\Internal\Inspect;

use phasync\ext\LoopCode;
use phasync\Internal\Loop;
use phasync\Internal\Structure\Member;
use phasync\Internal\Structure\Meter;
use phasync\Pool;

/**
 * What phasync::stats() returns.
 *
 * @internal
 */
#[LoopCode]
final class Stats
{
    /**
     * All but the scopes, which are timed only when asked for.
     *
     * @return array<string, mixed>
     */
    public static function ofLoop(Loop $loop): array
    {
        $gauges = $loop->rounds->gauges;
        if ($loop->roots->active !== null) {
            $gauges->update();
        }
        $states = ['running' => 0, 'ready' => 0, 'waiting' => 0, 'preempted' => 0];
        foreach (Member::under($loop->roots->active) as $member) {
            $state = $loop->tree->state($member);
            if ($state !== null) {
                ++$states[$state === 'starting' ? 'running' : $state];
            }
        }
        return [
            'coroutines' => $states,
            'switches' => $gauges->turns(),
            'preemptions' => $loop->meter->preemptions,
            'lag_seconds' => $gauges->lag() / 1e9,
            'max_lag_seconds' => $gauges->maxLag / 1e9,
            'idle_seconds' => $gauges->idle / 1e9,
            'busy_seconds' => $gauges->busy / 1e9,
            'blocked_seconds' => $gauges->blocked / 1e9,
            'cpu_seconds' => Meter::cpuTime() / 1e9,
            'memory_bytes' => \extension_loaded('phasync') ? \phasync\ext\memory_of_process() : memory_get_usage(),
            'pools' => Pool::statsOfAll(),
        ];
    }

    /**
     * By name, the one with the most CPU time first. Every turn is timed for $seconds from now.
     *
     * @return array<array-key, array{open: int, cpu_seconds: float}>
     */
    public static function ofScopes(Loop $loop, float $seconds): array
    {
        $loop->meter->watch($seconds);
        $open = $loop->roots->active === null ? [] : [Meter::UNNAMED => 1];
        foreach (Member::under($loop->roots->active) as $member) {
            $scope = $member->nested?->scope;
            // One that has its name from the scope around it counts as part of that.
            if ($scope !== null && $scope->name !== $member->group->scope->name) {
                $name = (string) $scope->name;
                $open[$name] = ($open[$name] ?? 0) + 1;
            }
        }
        $totals = $loop->meter->totals + array_fill_keys(array_keys($open), 0);
        arsort($totals);
        $scopes = [];
        foreach ($totals as $name => $nanoseconds) {
            $scopes[$name] = ['open' => $open[$name] ?? 0, 'cpu_seconds' => $nanoseconds / 1e9];
        }
        return $scopes;
    }
}
