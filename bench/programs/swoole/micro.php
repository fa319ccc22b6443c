<?php

declare(strict_types=1);

namespace bench\swoole;

use Swoole\Coroutine;
use Swoole\Coroutine\Channel;
use Swoole\Event;

use function bench\cost;
use function bench\cpu;
use function bench\expect;
use function bench\main;
use function bench\memory;

require __DIR__ . '/../support.php';

/** Swoole's shortest sleep is a millisecond, so this is its way to the back of the queue. */
function switches(int $count, int $coroutines): array
{
    $turns = 0;
    $cost = null;
    $start = 0.0;
    $body = static function () use ($count, &$turns, &$start, &$cost): void {
        $id = Coroutine::getCid();
        $resume = static fn() => Coroutine::resume($id);
        do {
            Event::defer($resume);
            Coroutine::yield();
        } while (++$turns < $count);
        $cost ??= cost($start, $count);
    };
    $all = array_map(static fn() => Coroutine::create($body), range(1, $coroutines));
    $start = cpu();
    Coroutine::join($all);
    expect($count + $coroutines - 1, $turns, 'Turns');
    return $cost;
}

function channel(int $count): array
{
    $questions = new Channel();
    $answers = new Channel();
    Coroutine::create(static function () use ($count, $questions, $answers): void {
        for ($i = 0; $i < $count; ++$i) {
            $answers->push($questions->pop() + 1);
        }
    });
    $start = cpu();
    for ($i = 0, $value = 0; $i < $count; ++$i) {
        $questions->push($value);
        $value = $answers->pop();
    }
    expect($count, $value, 'Round trips');
    return cost($start, $count);
}

function spawn(int $count): array
{
    $ran = 0;
    $body = static function () use (&$ran): void {
        ++$ran;
    };
    $start = cpu();
    for ($i = 0; $i < $count; ++$i) {
        Coroutine::create($body);
    }
    expect($count, $ran, 'Coroutines');
    return cost($start, $count);
}

function parked(int $count): array
{
    $flag = new Channel();
    $body = static function () use ($flag): void {
        $flag->pop();
    };
    $before = memory();
    for ($i = 0; $i < $count; ++$i) {
        Coroutine::create($body);
    }
    $each = memory($before, $count);
    expect($count, $flag->stats()['consumer_num'], 'Parked coroutines');
    $flag->close();
    return $each;
}

Coroutine::set(['max_coroutine' => 1_000_000]);
main(__NAMESPACE__, Coroutine\run(...));
