<?php

declare(strict_types=1);

namespace phasync\Internal\Promises;

use GuzzleHttp\Promise\PromiseInterface;

/**
 * await() of an object with then().
 *
 * @internal
 */
final class Promises
{
    public static function await(object $promise, ?float $timeout): mixed
    {
        $settlement = new Settlement($promise);
        if ($promise instanceof PromiseInterface) {
            (new GuzzleWait($promise, $settlement))->run($timeout);
        } else {
            $settlement->wait($timeout);
        }
        return $settlement->result();
    }
}
