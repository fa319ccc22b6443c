<?php

declare(strict_types=1);

namespace phasync\Http\Internal\Pages;

use Closure;
use phasync;
use phasync\Http\Request;
use phasync\Internal\Process\Child;
use phasync\Internal\Process\ChildSide;
use phasync\Semaphore;

/**
 * Runs each script in a fresh fork of the worker, which has run none.
 *
 * @internal
 */
final class Forks
{
    /** How many a worker has at once. */
    private const MAX = 16;

    private readonly Semaphore $places;

    public function __construct()
    {
        Child::requireSupport('--isolation=process');
        $this->places = new Semaphore(self::MAX);
    }

    /** @param array<string, string> $server */
    public function run(Request $request, string $script, array $server, Body $body): null
    {
        $page = static function (PipeClient $client) use ($request, $script, $server, $body): void {
            Settings::prepareScripts();
            $upkeep = phasync::go(Upkeep::ofChild()->run(...));
            (new Page($request, $client))->run($script, $server, $body);
            phasync::cancel($upkeep);
        };
        $this->places->with(static fn(): mixed => phasync::run(self::relay(...), [$request, $page]));
        return null;
    }

    /** @param Closure(PipeClient): void $page runs in the child */
    private static function relay(Request $request, Closure $page): void
    {
        [$ours, $theirs] = Child::socketPair();
        ChildSide::$private[(int) $ours] = $ours;
        try {
            $child = phasync::go(phasync::fork(...), [static fn() => $page(new PipeClient($theirs))]);
            fclose($theirs);
            PipeClient::relay($ours, new ServerClient($request));
        } finally {
            unset(ChildSide::$private[(int) $ours]);
            fclose($ours);
        }
        phasync::await($child);
    }
}
