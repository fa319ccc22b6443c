<?php

declare(strict_types=1);

use phasync\Revolt\Driver;
use Revolt\EventLoop\Driver\DriverTest;

/** Revolt's own tests of a driver. */
final class PhasyncDriverTest extends DriverTest
{
    public function getFactory(): callable
    {
        return static fn(): Driver => new Driver();
    }
}
