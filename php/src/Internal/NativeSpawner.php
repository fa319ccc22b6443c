<?php

declare(strict_types=1);

namespace phasync\Internal;

use Closure;
use Fiber;
use phasync\ext;
use phasync\Internal\Core\Status;
use phasync\Internal\Structure\Group;
use phasync\Internal\Structure\Member;
use phasync\Internal\Structure\Scope;
use Throwable;

/**
 * The extension's go(). It sees a closure that returns at once to its end, and leaves all else to these two closures.
 *
 * @internal
 */
#[ext\LoopCode]
abstract class NativeSpawner extends ext\Spawner
{
    /** @internal */
    public static function useCore(ext\Core $core): void
    {
        $go = static fn(Closure $fn, ?array $args): Fiber => Loop::$current->coroutines->go($fn, $args ?? []);
        $started = static function (Member $child, Member $starter, Status|Throwable $outcome): Member {
            Loop::$current->coroutines->started($child, $starter, $outcome);
            return new Member();
        };
        self::bind($core, $go, $started, new Member(), new Group(new Scope(), new Member()));
    }
}
