<?php

declare(strict_types=1);

namespace phasync\Bridge\Laravel;

use Closure;
use Illuminate\Container\Container;

/**
 * Makes an application fit for coroutines when a request starts its first. The boot knows nothing of it.
 *
 * @internal
 */
final class Concurrency
{
    public static function wrap(Closure $fn): Closure
    {
        $app = Container::getInstance();
        if (!$app->bound(Coroutine::class)) {
            self::install($app);
        }
        return Coroutine::around($fn);
    }

    private static function install(Container $app): void
    {
        $root = Coroutine::begin($app->bound('db.transactions') ? $app->make('db.transactions') : null);
        $app->instance(Coroutine::class, $root);
        foreach (['db', 'redis'] as $name) {
            $app->resolved($name)
                ? Connections::install($name, $app->make($name))
                : $app->afterResolving($name, static fn(object $manager) => Connections::install($name, $manager));
        }
        if ($root->transactions !== null) {
            $app->instance('db.transactions', $transactions = new Transactions());
            foreach ($root->databases() as $connection) {
                $connection->setTransactionManager($transactions);
            }
        }
    }
}
