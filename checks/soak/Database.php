<?php

declare(strict_types=1);

namespace phasync\soak;

use PDO;
use PDOException;
use Program;

/** The MariaDB of the applications. The processes that start after it find it through the environment. */
final class Database
{
    /** @var list<array{int, int|float}> when each began and ended, on the clock of hrtime() */
    public array $outages = [];

    private readonly array $command;
    private Program $program;

    public function __construct()
    {
        [, $address] = listen();
        putenv('PHASYNC_MYSQL_PORT=' . ($port = explode(':', $address)[1]));
        $folder = new_directory();
        $this->command = without_descriptors(__DIR__ . '/../../scripts/start-server', 'mariadb', $folder, $port);
        $this->start();
    }

    public function restart(): void
    {
        $number = count($this->outages);
        $this->outages[] = [hrtime(true), INF];
        $this->stop();
        $this->start();
        $this->outages[$number][1] = hrtime(true);
    }

    public function stop(): void
    {
        $this->program->signal(SIGTERM);
        $this->program->finish();
    }

    public function wasAwayBetween(int $start, int $end): bool
    {
        return array_filter($this->outages, static fn(array $it): bool => $it[0] <= $end && $start <= $it[1]) !== [];
    }

    public static function connect(string $name = ''): PDO
    {
        return new PDO("mysql:dbname={$name};host=127.0.0.1;port=" . getenv('PHASYNC_MYSQL_PORT'), 'test');
    }

    private function start(): void
    {
        $this->program = new Program($this->command);
        $this->program->expect('ready for connections');
        wait_until(self::answers(...));
    }

    private static function answers(): bool
    {
        try {
            return (bool) self::connect();
        } catch (PDOException) {
            return false;
        }
    }
}
