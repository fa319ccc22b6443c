--TEST--
Random programs give the same order of events on the native Core and on the PHP one
--INI--
phasync.preempt_interval=0
zend.exception_ignore_args=1
--FILE--
<?php
require __DIR__ . '/../support/setup.php';
require __DIR__ . '/../../php/src/Internal/Core/Timers.php';
require __DIR__ . '/../../php/src/Internal/Core/Buffers.php';
require __DIR__ . '/../../php/src/Internal/Core/PhpCore.php';

use phasync\Internal\Core\{Buffers, Core, Coroutine, PhpCore, Status, Wait, Wake};
use phasync\Internal\Loop;
use phasync\Op;

// A timer is due at the next round or never, so the clock decides nothing.
const TIMEOUTS = [null, null, 0.0, 3600.0];

function describe(mixed $value): string
{
    return match (true) {
        $value instanceof UnitEnum => $value->name,
        $value instanceof Throwable => $value::class . ' ' . $value->getMessage(),
        default => json_encode($value),
    };
}

/** Every operation of the Core, with no policy above it. */
function bare_program(Core $core, Random\Randomizer $random): array
{
    [$events, $all, $aside] = [[], [], []];
    $slots = [$core->newSlot(), $core->newSlot(), $core->newSlot()];
    $pick = fn(array $from) => $from[$random->getInt(0, count($from) - 1)];
    $name = function (?Coroutine $coroutine) use (&$all) {
        return array_search($coroutine, $all, true);
    };
    $settle = function (Closure $switch) use ($core, $name, &$events, &$aside) {
        try {
            $status = $switch();
        } catch (DomainException $error) {
            [$status, $events[]] = [Status::Ended, describe($error)];
        }
        // One that yields is queued by itself or by its resumer, and nothing runs between the two.
        $events[] = describe($status === Status::Yielded ? Status::Parked : $status) . ' ' . $name($core->current);
        match ($status) {
            Status::Yielded => $core->ready($core->current),
            Status::Preempted => $aside[] = $core->current,
            Status::Ended => $core->clearTimer($core->current),
            default => null,
        };
        return $status;
    };
    $start = function () use (&$start, &$all, &$events, $core, $random, $pick, $slots, $settle, $name) {
        $all[] = $self = new Coroutine();
        $starter = $core->current;
        $settle(fn() => $core->start($self, function (int $steps) use (&$all, &$events, $start, $self, $core, $random, $pick, $slots, $name) {
            while ($steps-- > 0) {
                try {
                    $result = match ($step = $random->getInt(0, 14)) {
                        0, 1 => $core->yield(),
                        2 => Fiber::suspend($pick([null, 0, 'Parked'])),
                        3 => $core->suspend($pick([Status::Preempted, Status::Yielded])),
                        4, 5 => $core->block($pick([Wait::SLEEP, Wait::FLAG, Wait::GROUP]), $pick(TIMEOUTS)),
                        6, 7 => $core->wake($pick($all), $pick([null, [$steps], Wake::Cancelled, Wake::Closed])),
                        8 => count($all) < 30 ? $start() : null,
                        9 => $core->park($slot = $pick($slots), $self, $pick([true, false])) ? $core->block(Wait::SLOT, $pick(TIMEOUTS)) : 'taken',
                        10 => $core->unpark($pick($slots)),
                        11 => $core->vacate($pick($slots), $pick($all)),
                        12 => $pick($all)->cancellation = $pick([0, 0, 0, Coroutine::CANCELLED, Coroutine::SHIELD + 1]),
                        13 => [$name($core->caller()), (new Fiber($core->inCoroutine(...)))->start(), $core->inCoroutine()],
                        14 => $random->getInt(0, 5) === 0 ? $core->endRound() : $core->setTimer($self, $pick([0.0, 3600.0])),
                    };
                } catch (RuntimeException $result) {
                }
                $events[] = "{$name($self)} $step " . describe($result) . " {$self->turns} {$core->countReady()} {$core->countPolled()}";
            }
            $random->getInt(0, 3) > 0 || throw new DomainException('the end');
        }, $pick([[12], ['steps' => 12]])));
        $core->current = $starter;
    };
    for ($round = 0; $round < 40; $round++) {
        $round < 4 ? $start() : $core->wake($pick($all), $round);
        while (($owner = $core->beginRound()) !== null) {
            $events[] = "timer of {$name($owner)}";
        }
        while ($settle($core->runRound(...)) !== Status::Parked);
        if (($next = array_shift($aside) ?? $core->next()) !== null) {
            $pick([true, false]) ? $core->ready($next, $pick([true, false])) : $settle(fn() => $core->resume($next));
        }
        $core->current = null;
        $events[] = describe([$core->nextDeadline() !== null, $core->countHeld(), $core->countTurns(), $round % 16 ? [] : array_map($name, $core->vacatePolled())]);
    }
    $core->reset();
    return $events;
}

/** The library, on the Core that it has. */
function library_program(Random\Randomizer $random): array
{
    [$events, $handles, $channels, $flag, $lock] = [[], [], [], new stdClass(), new phasync\Semaphore(2)];
    $pick = fn(array $from) => $from[$random->getInt(0, count($from) - 1)];
    foreach ([0, 0, 2] as $size) {
        phasync::channel($read, $write, $size);
        $channels[] = [$read, $write];
    }
    $count = 0;
    $body = function () use (&$body, &$events, &$handles, &$count, $random, $pick, $channels, $flag, $lock) {
        for ($me = $count++, $steps = $me < 40 ? 8 : 0; $steps > 0; $steps--) {
            $timeout = $pick([null, 0.0]);
            try {
                $result = match ($step = $random->getInt(0, 15)) {
                    0 => phasync::yield(),
                    1 => phasync::sleep(1e-10),
                    2, 3 => $pick($channels)[0]->read($timeout),
                    4, 5 => $pick($channels)[1]->write($me, $timeout),
                    6 => (bool) $handles[] = phasync::go($body),
                    7 => (bool) $handles[] = phasync::task((fn() => [yield, $body(), yield Op::sleep(1e-10)])()),
                    8 => phasync::await($pick($handles), $timeout),
                    9 => $random->getInt(0, 2) === 0 ? phasync::cancel($pick($handles)) : Fiber::suspend(),
                    10 => phasync::awaitFlag($flag, $timeout),
                    11 => phasync::raiseFlag($flag),
                    12 => $lock->with(phasync::yield(...), $timeout),
                    13 => phasync::run($body, [], $timeout),
                    14 => phasync::shield(fn() => phasync::scope($body)),
                    15 => array_search(phasync::select($all = [$pick($handles), $pick($channels)[0]], $timeout), $all, true),
                };
            } catch (RuntimeException | LogicException $result) {
            }
            $events[] = "$me $step " . describe($result);
        }
        return $random->getInt(0, 9) === 0 ? throw new UnderflowException("of $me") : $me;
    };
    try {
        phasync::run(function () use ($body, &$handles) {
            $handles[] = phasync::go(fn() => null);
            for ($i = 0; $i < 5; $i++) {
                $handles[] = phasync::go($body);
            }
        });
    } catch (RuntimeException $error) {
        $events[] = $error::class;
    }
    return $events;
}

$cores = [Loop::$core, new PhpCore(Loop::$current->roots->refuseWait(...), new Buffers(fn() => true))];
$loops = array_map(fn($core) => [Loop::$core = $core, Loop::replace()], $cores);
echo implode(' against ', array_map(fn($core) => (new ReflectionClass($core))->getShortName(), $cores)), "\n";
[$from, $to] = explode('-', getenv('TWIN_SEEDS') ?: '1-300');
foreach (['bare' => bare_program(...), 'library' => fn($core, $random) => library_program($random)] as $name => $program) {
    $total = 0;
    foreach (range($from, $to) as $seed) {
        [$native, $php] = array_map(function (array $loop) use ($program, $seed) {
            [Loop::$core, Loop::$current] = $loop;
            gc_collect_cycles();
            return $program(Loop::$core, new Random\Randomizer(new Random\Engine\Mt19937($seed)));
        }, $loops);
        $total += count($php);
        if ($native !== $php) {
            $at = array_key_first(array_diff_assoc($native, $php)) ?? count($native);
            echo "$name, seed $seed, event $at: ", json_encode([$native[$at] ?? null, $php[$at] ?? null]), "\n";
            break;
        }
    }
    echo "$name: ", $total > 30 * ($to - $from) ? 'the same' : "only $total events", "\n";
}
?>
--EXPECT--
NativeCore against PhpCore
bare: the same
library: the same
