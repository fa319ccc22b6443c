<?php

declare(strict_types=1);

namespace phasync\soak;

use PDO;
use PDOException;
use Program;

/** The MariaDB of the Laravel application. The processes that start after it find it through the environment. */
final class Database
{
    public int $restarts = 0;

    private readonly array $command;
    private Program $program;
    /** When its last outage ended, on the clock of hrtime(). */
    private float $upSince = INF;

    public function __construct()
    {
        [, $address] = listen();
        putenv('PHASYNC_MYSQL_PORT=' . ($port = explode(':', $address)[1]));
        $folder = new_directory();
        $this->command = without_descriptors(__DIR__ . '/../../scripts/start-server', 'mariadb', $folder, $port);
        $this->start();
        prepare_application()->exec('CREATE INDEX by_user ON notes (user(32))');
    }

    public function restart(): void
    {
        $this->stop();
        $this->start();
        $this->restarts++;
    }

    public function stop(): void
    {
        $this->upSince = INF;
        $this->program->signal(SIGTERM);
        $this->program->finish();
    }

    public function hasBeenUpSince(int $time): bool
    {
        return $this->upSince <= $time;
    }

    private function start(): void
    {
        $this->program = new Program($this->command);
        $this->program->expect('ready for connections');
        wait_until(self::answers(...));
        $this->upSince = hrtime(true);
    }

    private static function answers(): bool
    {
        try {
            return (bool) new PDO('mysql:host=127.0.0.1;port=' . getenv('PHASYNC_MYSQL_PORT'), 'test');
        } catch (PDOException) {
            return false;
        }
    }
}
