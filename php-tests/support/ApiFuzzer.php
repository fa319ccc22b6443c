<?php

declare(strict_types=1);

use phasync\ext\Poller;
use Random\Engine\Mt19937;
use Random\Randomizer;

use function phasync\ext\end_slice;
use function phasync\ext\manage;
use function phasync\ext\set_preempt_function;
use function phasync\ext\set_stop_function;

/** Calls the extension's API in a seeded order. Each closure that the extension calls back does more of the same. */
final class ApiFuzzer
{
    private const PLACES = 4;
    private const DEEPEST = 6;

    /** @var array<string, int> how often each closure was called back */
    public static array $callbacks = [];

    private static self $running;

    /** @var resource|null set by PHP on the instances that serve as stream wrappers */
    public mixed $context;

    private Randomizer $random;
    private array $pollers = [];
    private array $streams = [];
    private array $fibers = [];
    private int $steps = 0;
    private int $depth = 0;
    private bool $isChild = false;

    public static function run(int $seed, int $steps): void
    {
        in_array('fuzz', stream_get_wrappers(), true) || stream_wrapper_register('fuzz', self::class);
        self::$running = $fuzzer = new self();
        $fuzzer->random = new Randomizer(new Mt19937($seed));
        $fuzzer->steps = $steps;
        while ($fuzzer->steps > 0) {
            $fuzzer->depth = 0;
            $fuzzer->attempt($fuzzer->step(...));
        }
        $fuzzer->attempt(static fn() => set_preempt_function(null));
        if ($fuzzer->isChild) {
            exit(0);
        }
    }

    public function stream_open(): bool
    {
        return true;
    }

    public function stream_cast(): mixed
    {
        $fuzzer = self::$running;
        $fuzzer->misbehave('cast');
        return $fuzzer->streams[$fuzzer->place()] ?? false;
    }

    private static function onDestruct(Closure $action): object
    {
        return new class($action) {
            public function __construct(
                private readonly Closure $action,
            ) {}

            public function __destruct()
            {
                ($this->action)();
            }
        };
    }

    private function attempt(Closure $action): void
    {
        try {
            $action();
        } catch (Throwable) {
            return; // Any exception is a fair answer to misuse.
        }
    }

    private function place(): int
    {
        return $this->random->getInt(0, self::PLACES - 1);
    }

    private function oneOf(mixed ...$choices): mixed
    {
        return $choices[$this->random->getInt(0, count($choices) - 1)];
    }

    private function misbehave(string $role): void
    {
        self::$callbacks[$role] = (self::$callbacks[$role] ?? 0) + 1;
        while ($this->steps > 0 && $this->depth < self::DEEPEST && $this->random->getInt(0, 2) === 0) {
            $this->depth++;
            $this->step();
        }
        if ($role === 'park' && $this->place() > 0) {
            Fiber::suspend();
        }
        if ($this->steps > 0 && $this->place() === 0) {
            $noisy = $this->noisy();
            unset($noisy);
        }
    }

    /**
     * Only the extension or unset() may free this. PHP's tracing JIT, by itself, crashes or skips a catch
     * if the destructor of a temporary, an argument, an unused result or a returning function's variable throws.
     */
    private function noisy(): object
    {
        return self::onDestruct(fn(): mixed => $this->misbehave('destructor'));
    }

    /** Misbehaves, and makes a result for the extension. */
    private function answer(string $role): mixed
    {
        $this->misbehave($role);
        if ($this->place() > 0 || $this->steps <= 0) {
            return $this->place();
        }
        return $this->place() > 0 ? $this->oneOf(-1, false, null) : $this->noisy();
    }

    private function callback(string $role): Closure
    {
        // What it threw between two steps of run() would end the fuzzer.
        return fn(): mixed => (debug_backtrace(limit: 2)[1]['function'] ?? '') === 'run' ? null : $this->answer($role);
    }

    /** What it throws anywhere but between two iterations could end the fuzzer. */
    private function stop(bool $atBoundary): mixed
    {
        if ($atBoundary && (debug_backtrace(limit: 2)[1]['function'] ?? '') !== 'run') {
            return $this->answer('stop');
        }
        $this->attempt(fn(): mixed => $this->misbehave('stop'));
        return $this->place() > 0;
    }

    private function poller(): Poller
    {
        return $this->pollers[$this->place()] ??= new Poller(...array_map(
            $this->callback(...),
            ['slot', 'park', 'unpark'],
        ));
    }

    private function stream(): mixed
    {
        $place = $this->place();
        if (!isset($this->streams[$place])) {
            // The timeouts come first: a callback can read a stream as soon as it has a place.
            $pair = socket_pair();
            array_map(static fn(mixed $end): bool => stream_set_timeout($end, 0, 200), $pair);
            [$this->streams[$place], $this->streams[$place ^ 1]] = $pair;
        }
        return $this->streams[$place];
    }

    private function waitable(): mixed
    {
        return $this->place() > 0 ? $this->stream() : fopen($this->oneOf('fuzz://', 'php://memory', '/dev/null'), 'r');
    }

    private function step(): void
    {
        $this->steps--;
        $seconds = $this->oneOf(0, 0, 1e-5, 1e-4, NAN);
        match ($this->random->getInt(0, 29)) {
            0, 1, 2 => $this->poller()->poll($seconds),
            3, 4 => $this->poller()->readable($this->waitable(), $this->oneOf($seconds, INF)),
            5 => $this->poller()->writable($this->waitable()),
            6 => $this->poller()->watch($this->waitable(), $this->place(), $this->place()),
            7 => $this->poller()->unwatch(($this->random->getInt(0, 9) << 32) | $this->place()),
            8 => $this->poller()->reopen(),
            9 => $this->pollers[$this->place()] = null,
            10 => $this->streams[$this->place()] = null,
            11 => fclose($this->stream()),
            12 => fwrite($this->stream(), 'x'),
            13, 14, 15 => ($this->fibers[$this->place()] = new Fiber($this->someSteps(...)))->start(),
            16, 17 => ($this->fibers[$this->place()] ?? null)?->resume(),
            18 => ($this->fibers[$this->place()] ?? null)?->throw($this->oneOf(new Error(), new UnderflowException())),
            19 => $this->oneOf(gc_collect_cycles(...), Fiber::suspend(...), static fn() => throw new Exception())(),
            20, 21, 22 => manage(
                $this->managed(...),
                $this->poller(),
                $this->callback('sleep'),
                UnderflowException::class,
            ),
            23, 24 => $this->blockingCalls(),
            25 => set_preempt_function($this->oneOf(null, $this->callback('preempt')), $seconds),
            26 => $this->spin(),
            27 => $this->fork(),
            28 => set_stop_function($this->oneOf(null, $this->stop(...), $this->stop(...))),
            29 => end_slice(),
        };
    }

    private function someSteps(): void
    {
        for ($count = $this->place(); $count >= 0 && $this->steps > 0; $count--) {
            $this->attempt($this->step(...));
        }
    }

    private function managed(): void
    {
        // A Fiber can be suspended in a destructor with an exception on its way, which it throws when it is freed.
        ($this->fibers[$this->place()] = new Fiber($this->attempt(...)))->start($this->blockingCalls(...));
        $this->someSteps();
    }

    private function blockingCalls(): void
    {
        [$read, $none] = [[$this->stream(), $this->stream()], null];
        match ($this->random->getInt(0, 4)) {
            0 => usleep(20),
            1, 2 => fread($this->stream(), 1),
            3 => stream_select($read, $none, $none, 0, 100),
            4 => gethostbyname('localhost'),
        };
    }

    private function spin(): void
    {
        $end = hrtime(true) + 200_000;
        do {
            $now = hrtime(true);
        } while ($now < $end);
    }

    private function fork(): void
    {
        if ($this->isChild || $this->random->getInt(0, 15) > 0) {
            return;
        }
        $child = pcntl_fork();
        if ($child === 0) {
            pcntl_alarm(30);
            [$this->isChild, $this->steps] = [true, min($this->steps, 40)];
            return;
        }
        // In a destructor's frame, where the wait is not hooked and so cannot be cut short.
        self::onDestruct(static function () use ($child): void {
            $status = 0;
            pcntl_waitpid($child, $status);
            echo $status === 0 ? '' : "a child ended with status {$status}\n";
        });
    }
}
