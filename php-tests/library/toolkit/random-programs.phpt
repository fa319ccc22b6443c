--TEST--
Random programs: each coroutine ends once, each message arrives once, no failure is lost, the loop ends empty
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

use phasync\{CancelledException, ChannelClosedException, Op, TimeoutException};
use phasync\Internal\Loop;

// The program preempts itself at random. In its own loops a real preemption could cancel its bookkeeping.
#[phasync\ext\LoopCode]
final class Program
{
    private Random\Randomizer $random;
    private array $ends = [], $handles = [], $channels = [], $sent = [], $received = [], $failures = [];
    private array $sockets, $preempted = [];
    private phasync\Semaphore $lock;
    private int $inside = 0, $messages = 0;
    public array $problems = [];

    public function __construct(int $seed)
    {
        $this->random = new Random\Randomizer(new Random\Engine\Mt19937($seed));
        $this->lock = new phasync\Semaphore(2);
        $this->sockets = socket_pair();
        stream_set_blocking($this->sockets[0], false);
        foreach ([0, 0, 2] as $size) {
            phasync::channel($read, $write, $size);
            $this->channels[] = [$read, $write];
        }
    }

    /** @return int how many messages arrived */
    public function check(): int
    {
        $this->attempt(fn() => phasync::run(function () {
            for ($i = 0; $i < 8; $i++) {
                $this->spawn();
            }
        }));
        foreach ($this->channels as [$read]) {
            $read->close();
            array_push($this->received, ...$read);
        }
        sort($this->sent);
        sort($this->received);
        ob_start();
        show_leftovers();
        $this->problems += array_filter([
            'leftovers' => ob_get_clean() !== "loop empty\n",
            'ends' => array_unique($this->ends) !== [1],
            'messages' => $this->sent !== $this->received,
            'lost failures' => $this->failures !== [],
            'lost permits' => !$this->lock->with(fn() => $this->lock->with(fn() => true)),
        ]);
        return count($this->received);
    }

    private function pick(array $choices): mixed
    {
        return $choices[$this->random->getInt(0, count($choices) - 1)];
    }

    private function timeout(): float
    {
        return $this->pick([0, 0, 0.0001, 0.0005]);
    }

    private function attempt(Closure $fn): void
    {
        try {
            $fn();
        } catch (Throwable $error) {
            $this->caught($error);
        }
    }

    private function caught(Throwable $error): void
    {
        for (; $error !== null; $error = $error->getPrevious()) {
            if ($error instanceof DomainException) {
                unset($this->failures[$error->getCode()]);
            } elseif (
                !in_array($error::class, [TimeoutException::class, CancelledException::class, ChannelClosedException::class])
                && !preg_match('/await itself|already wait/i', $error->getMessage())
            ) {
                $this->problems[(string) $error] = true;
            }
        }
    }

    private function spawn(): void
    {
        if (($id = count($this->ends)) >= 40) {
            return;
        }
        $this->ends[$id] = 0;
        $handle = $this->pick([true, false]) ? phasync::task($this->task($id)) : phasync::go(function () use ($id) {
            for ($i = 0; $i < 8; $i++) {
                $this->attempt($this->act(...));
            }
            $this->finish($id);
        });
        if ($this->pick([true, true, false])) {
            $this->handles[] = $handle;
        }
    }

    private function task(int $id): Generator
    {
        for ($i = 0; $i < 8; $i++) {
            try {
                yield match ($this->random->getInt(0, 6)) {
                    0 => Op::sleep($this->timeout()),
                    1 => $this->handles ? Op::await($this->pick($this->handles), $this->timeout()) : null,
                    2 => Op::readable($this->sockets[0], $this->timeout()),
                    3 => (fn() => yield $this->act())(),
                    default => $this->act(),
                };
            } catch (Throwable $error) {
                $this->caught($error);
            }
        }
        $this->finish($id);
    }

    private function finish(int $id): void
    {
        $this->ends[$id]++;
        if ($this->random->getInt(0, 19) === 0) {
            $this->failures[$id] = true;
            throw new DomainException('planned', $id);
        }
    }

    private function act(): void
    {
        if (isset($this->preempted[spl_object_id(Loop::$core->current->group->scope)])) {
            $this->problems['ran beside a preempted coroutine of its scope'] = true;
        }
        [$read, $write] = $this->pick($this->channels);
        $other = $this->handles ? $this->pick($this->handles) : null;
        match ($this->random->getInt(0, 21)) {
            0, 1 => $this->spawn(),
            2 => phasync::sleep($this->timeout()),
            3, 4, 5, 6 => [$write->write($message = ++$this->messages, $this->timeout()), $this->sent[] = $message],
            7, 8, 9, 10 => array_push($this->received, $read->read($this->timeout())),
            11 => $other && phasync::cancel($other),
            12 => $other && phasync::await($other, $this->timeout()),
            13 => phasync::select([$read, $this->sockets[0], $other ?? $read], $this->timeout()),
            14 => phasync::run(fn() => [$this->spawn(), $this->act()], timeout: $this->timeout()),
            15 => phasync::scope(fn() => [$this->spawn(), $this->act()]),
            16 => phasync::shield($this->act(...)),
            17 => $this->lock->with($this->critical(...), $this->timeout()),
            18 => $this->pick([true, false]) ? fwrite($this->sockets[1], 'x') : fread($this->sockets[0], 100),
            19 => $this->random->getInt(0, 19) === 0 ? $write->close() : phasync::yield(),
            20, 21 => $this->preempt(),
        };
    }

    /** Does what the extension does between two iterations of a loop. */
    private function preempt(): void
    {
        $scope = spl_object_id(Loop::$core->current->group->scope);
        $this->preempted[$scope] = true;
        try {
            Loop::$current->driver->preempt();
        } finally {
            unset($this->preempted[$scope]);
        }
    }

    private function critical(): void
    {
        if (++$this->inside > 2) {
            $this->problems['too many permits'] = true;
        }
        try {
            $this->act();
        } finally {
            $this->inside--;
        }
    }
}

$messages = 0;
for ($seed = 1; $seed <= 300; $seed++) {
    $program = new Program($seed);
    $messages += $program->check();
    foreach ($program->problems as $problem => $_) {
        echo "seed $seed: $problem\n";
    }
    unset($program);
    gc_collect_cycles(); // Closes its sockets.
}
echo $messages > 1000 ? "messages flowed\n" : "only $messages messages\n";
?>
--EXPECT--
messages flowed
