<?php

declare(strict_types=1);

namespace phasync\Http\Internal\Pages;

use phasync;
use phasync\Http\Internal\ErrorLog;
use phasync\Internal\Core\Argument;
use phasync\Internal\Loop;
use phasync\Internal\Process\ChildSide;

use function phasync\ext\pool_channel;
use function phasync\ext\pool_connect;
use function phasync\ext\pool_reap;
use function phasync\ext\pool_start;

/**
 * Keeps the master that forks the processes of all a server's workers. It is started when a worker first asks for one.
 *
 * @internal
 */
final class PoolMaster
{
    /** That of the server which this process runs, or is a worker of. */
    public static ?self $present = null;

    /** One worker speaks for all, where each would log the same. */
    public bool $isFirstWorker = true;

    /** @var resource workers send their requests for a process to this end of the channel */
    private readonly mixed $requests;
    /** @var resource and a master reads this one */
    private readonly mixed $inbox;
    /** @var ?resource that of the master which reads the channel */
    private mixed $lifeline = null;

    /** @param int $maxProcesses how many a worker has at once */
    public function __construct(
        private readonly ErrorLog $log,
        public readonly int $maxProcesses,
    ) {
        [$this->requests, $this->inbox] = pool_channel();
    }

    /** For the supervisor. A cancellation ends every master and process. */
    public function run(): void
    {
        self::$present = $this;
        ChildSide::$private[(int) $this->inbox] = $this->inbox;
        try {
            phasync::run($this->startOnDemand(...));
        } finally {
            unset(ChildSide::$private[(int) $this->inbox]);
        }
    }

    /** Has the next process come from a new master, with an empty OPcache and php.ini read again. */
    public function renew(): void
    {
        if ($this->lifeline !== null) {
            @fwrite($this->lifeline, 'R');
            $this->lifeline = null;
            phasync::raiseFlag($this);
        }
    }

    /**
     * For a worker.
     *
     * @return resource the socket to a new process
     */
    public function connect(): mixed
    {
        while (true) {
            $socket = pool_connect($this->requests);
            if ($socket !== null) {
                return $socket;
            }
            phasync::sleep(0.01); // The channel is full.
        }
    }

    public function announce(string $message): void
    {
        if ($this->isFirstWorker) {
            $this->log->write($message);
        }
    }

    #[\phasync\Uninterruptible]
    private function startOnDemand(): never
    {
        while (true) {
            phasync::readable($this->inbox);
            phasync::go($this->keep(...));
            while ($this->lifeline !== null) {
                phasync::awaitFlag($this);
            }
        }
    }

    /** Starts a master, and waits for its end. */
    private function keep(): void
    {
        try {
            $library = \dirname(__DIR__, 4) . '/autoload.php';
            [$id, $lifeline] = pool_start($this->inbox, $library, self::settings(), firstClass: Argument::class);
        } catch (\RuntimeException $error) {
            $this->refuseWaiting($error->getMessage());
            return;
        }
        $this->lifeline = ChildSide::$private[(int) $lifeline] = $lifeline;
        $started = microtime(true);
        try {
            phasync::readable($lifeline);
        } finally {
            unset(ChildSide::$private[(int) $lifeline]);
            stream_socket_shutdown($lifeline, STREAM_SHUT_WR);
            $fate = self::reap($id);
        }
        if ($this->lifeline === $lifeline) {
            $message = "The master of the pool (process {$id}) has ended, with {$fate}";
            // One that cannot start would be started again and again.
            (microtime(true) - $started) < 1 ? $this->refuseWaiting($message) : $this->log->write($message);
            $this->renew();
        }
    }

    /** @return array<string, string> where a page's differ from those of the command line */
    private static function settings(): array
    {
        $memory = get_cfg_var('memory_limit');
        return (
            Settings::ofWeb()
            + (\is_string($memory) && ini_parse_quantity($memory) > 0 ? [] : ['memory_limit' => '128M'])
            + (get_cfg_var('log_errors') === false ? ['log_errors' => '1'] : [])
        );
    }

    private static function reap(int $id): string
    {
        while (true) {
            $fate = pool_reap($id);
            if ($fate !== null) {
                return $fate;
            }
            // After exit(), a coroutine can no longer wait.
            Loop::$core->inCoroutine() ? phasync::shield(static fn() => phasync::sleep(0.005)) : usleep(5000);
        }
    }

    /** A socket that is read without its descriptor is closed, so each request that waits for a process gets 502. */
    private function refuseWaiting(string $why): void
    {
        $this->log->write($why);
        stream_set_blocking($this->inbox, false);
        do {
            $message = @stream_socket_recvfrom($this->inbox, 1, 0);
        } while ($message === 'P');
    }
}
