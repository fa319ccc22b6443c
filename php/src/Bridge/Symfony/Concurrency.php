<?php

declare(strict_types=1);

namespace phasync\Bridge\Symfony;

use Closure;
use Doctrine\DBAL\Connection;
use Doctrine\ORM\EntityManager;
use phasync\Bridge\Doctrine\Coroutine;
use phasync\Bridge\Frames;
use Symfony\Bundle\FrameworkBundle\Console\Application;
use Symfony\Component\DependencyInjection\Container;
use Symfony\Component\HttpKernel\Kernel;

/**
 * Finds the connections of Doctrine in the kernel's container, each time a request starts a coroutine.
 *
 * @internal
 */
final class Concurrency
{
    /** A coroutine's stack does not have the kernel, so it is remembered from the request's own. */
    private static ?Kernel $kernel = null;

    public static function wrap(Closure $fn): Closure
    {
        self::$kernel ??= self::runningKernel();
        $container = self::$kernel === null ? null : (fn(): mixed => $this->container)->call(self::$kernel);
        return $container instanceof Container ? Coroutine::around($fn, self::connections($container)) : $fn;
    }

    private static function runningKernel(): ?Kernel
    {
        foreach (array_column(Frames::last(0), 'object') as $object) {
            $kernel = $object instanceof Application ? $object->getKernel() : $object;
            if ($kernel instanceof Kernel) {
                return $kernel;
            }
        }
        return null;
    }

    /** @return list<Connection> */
    private static function connections(Container $container): array
    {
        // DoctrineBundle lists its own. They are made now, since a coroutine may be the first to ask, and do not connect yet.
        $names = $container->hasParameter('doctrine.connections')
            ? $container->getParameter('doctrine.connections')
            : [];
        $services = $names === []
            ? (fn(): array => $this->services + $this->privates)->call($container)
            : array_map($container->get(...), $names);
        $connections = [];
        foreach ($services as $service) {
            $connection = $service instanceof EntityManager ? $service->getConnection() : $service;
            if ($connection instanceof Connection) {
                $connections[spl_object_id($connection)] = $connection;
            }
        }
        return array_values($connections);
    }
}
