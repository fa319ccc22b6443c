<?php

declare(strict_types=1);

namespace phasync\Internal\Driver;

use phasync\ext\LoopCode;
use phasync\Internal\Core\Stack;
use phasync\Internal\Structure\Scope;

/**
 * The Tree as text. Coroutines that differ only in id and age are shown once, and so are scopes that hold the same.
 *
 * @internal
 * @psalm-import-type Entry from Tree
 * @psalm-import-type Node from Tree
 */
#[LoopCode]
final class Dump
{
    /** How many of a kind are named. */
    private const NAMED = 5;

    /** @param ?Node $root */
    public static function of(?array $root): string
    {
        return $root === null ? "No coroutines.\n" : self::scopes([$root], '');
    }

    /** @param non-empty-list<Node> $alike */
    private static function scopes(array $alike, string $indent): string
    {
        $label = static fn(array $node): string => (
            "#{$node['id']}" . ($node['name'] === null ? '' : ' ' . Scope::quote((string) $node['name']))
        );
        $text = $indent . self::heading('scope', array_map($label, $alike)) . "\n";
        $entries = $scopes = [];
        foreach ($alike as $node) {
            foreach ($node['coroutines'] as $entry) {
                $entries[self::keyOfEntry($entry)][] = $entry;
            }
            /** @var Node $inner */
            foreach ($node['scopes'] as $inner) {
                $scopes[self::keyOfScope($inner)][] = $inner;
            }
        }
        foreach ($entries as $same) {
            $text .= self::coroutines($same, "{$indent}  ");
        }
        foreach ($scopes as $same) {
            $text .= self::scopes($same, "{$indent}  ");
        }
        return $text;
    }

    /** @param non-empty-list<Entry> $alike */
    private static function coroutines(array $alike, string $indent): string
    {
        $first = $alike[0];
        $ages = array_map(static fn(array $entry): float => $entry['seconds'] ?? 0.0, $alike);
        $age = implode(' to ', array_unique([sprintf('%.3F', min($ages)), sprintf('%.3F', max($ages))]));
        $state = match ($first['state']) {
            'waiting' => "waiting for {$first['waits_for']} for {$age} s",
            'preempted' => "preempted for {$age} s",
            'starting' => 'running (it started another)',
            default => $first['state'],
        };
        $text =
            $indent . self::heading($first['kind'], array_map(static fn(array $it): string => "#{$it['id']}", $alike));
        $text .=
            ": {$state}" . ($first['cancelled'] ? ', cancelled' : '') . ', at ' . Stack::place($first['stack']) . "\n";
        foreach ($first['stack'] as $frame) {
            $text .= "{$indent}    {$frame['call']} at {$frame['file']}:{$frame['line']}\n";
        }
        return $text;
    }

    /** @param list<string> $labels */
    private static function heading(string $noun, array $labels): string
    {
        $count = \count($labels);
        return (
            ($count === 1 ? "{$noun} " : "{$count} {$noun}s ")
            . implode(', ', \array_slice($labels, 0, self::NAMED))
            . ($count > self::NAMED ? ' and ' . ($count - self::NAMED) . ' more' : '')
        );
    }

    /** @param Entry $entry */
    private static function keyOfEntry(array $entry): string
    {
        return md5(serialize(['id' => 0, 'seconds' => 0] + $entry));
    }

    /** @param Node $node */
    private static function keyOfScope(array $node): string
    {
        /** @var list<Node> $inner */
        $inner = $node['scopes'];
        return md5(serialize([
            array_map(self::keyOfEntry(...), $node['coroutines']),
            array_map(self::keyOfScope(...), $inner),
        ]));
    }
}
