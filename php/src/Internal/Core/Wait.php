<?php

declare(strict_types=1);

namespace phasync\Internal\Core;

/**
 * What a coroutine waits for. Integers, so that "does it wait" is a test for zero.
 *
 * @internal
 */
final class Wait
{
    public const NONE = 0;
    public const SLEEP = 1;
    public const STREAM = 2;
    public const POLLER = 3;
    public const SLOT = 4;
    public const COROUTINE = 5;
    public const GROUP = 6;
    public const FLAG = 7;
    public const CHANNEL_READ = 8;
    public const CHANNEL_WRITE = 9;
    public const SELECT = 10;
    public const WAIT_GROUP = 11;
    public const PERMIT = 12;
    public const SIGNAL = 13;
    public const LOCAL = 14;
    public const TOPIC = 15;
    public const CLIENT = 16;
    public const LOAD = 30;
    public const MAP = 17;
    public const PROMISE = 18;
    public const RATE = 19;
    public const SUSPENSION = 20;
    public const REVOLT = 21;

    public const DESCRIPTIONS = [
        self::NONE => 'nothing',
        self::SLEEP => 'the end of a sleep',
        self::STREAM => 'a stream',
        self::POLLER => 'a blocking call or stream',
        self::SLOT => 'a slot',
        self::COROUTINE => 'another coroutine (await)',
        self::GROUP => 'the coroutines of its run()',
        self::FLAG => 'a flag',
        self::CHANNEL_READ => 'a channel read',
        self::CHANNEL_WRITE => 'a channel write',
        self::SELECT => 'select()',
        self::WAIT_GROUP => 'a wait group',
        self::PERMIT => 'a semaphore or pool',
        self::SIGNAL => 'a signal',
        self::LOCAL => 'a value of phasync::local() that is being made',
        self::TOPIC => 'a topic',
        self::CLIENT => 'its client',
        self::LOAD => 'a class, file or lazy object that another coroutine is loading',
        self::MAP => 'the next item of a map()',
        self::PROMISE => 'a promise',
        self::RATE => 'a rate limiter',
        self::SUSPENSION => "a Suspension of Revolt's",
        self::REVOLT => "Revolt's callbacks",
    ];
}
