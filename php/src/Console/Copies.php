<?php

declare(strict_types=1);

namespace phasync\Console;

use phasync;
use phasync\Http\Internal\ErrorLog;
use phasync\Http\Internal\Pages\Body;
use phasync\Http\Internal\Pages\Monitor;
use phasync\Http\Internal\Pages\NoClient;
use phasync\Http\Internal\Pages\Page;
use phasync\Http\Internal\Pages\SharedCode;
use phasync\Http\Request;
use phasync\Internal\Core\Wait;
use phasync\Internal\Loop;
use phasync\Internal\Process\WorkerSide;
use phasync\Internal\Structure\Member;
use phasync\Internal\Topics\Registry;

use function phasync\ext\copies_interrupted;
use function phasync\ext\copy_dispatch;
use function phasync\ext\copy_signal;
use function phasync\ext\copy_status;

/**
 * One worker's copies of a script. Each runs in a realm, as a page does, and is started again when it ends.
 *
 * @internal
 */
final class Copies
{
    /** Seconds between looks for alarms, and for signals that one copy has sent to another. */
    private const INTERVAL = 0.05;

    /** A copy that ends sooner than STEADY_AGE seconds waits before its next start, twice as long each time. */
    private const STEADY_AGE = 1.0;
    private const FIRST_PAUSE = 0.1;
    private const MAX_PAUSE = 5.0;

    /** @var array<int, array{Page, Member}> those that are running and the coroutine of each, by the copy's number */
    private array $running = [];
    private int $unfinished = 0;
    private bool $isStopping = false;

    public function __construct(
        private readonly Script $script,
        private readonly ErrorLog $log,
    ) {}

    /**
     * Starts them, and waits for stop() or a cancellation. Those that are still running then outlast this call.
     *
     * @param array<int> $numbers
     */
    public function run(array $numbers, WorkerSide $side): void
    {
        self::prepareRealms();
        $retire = function (string $why) use ($side): void {
            if (!$this->isStopping) {
                $this->log->write("A worker retires: {$why}");
                $side->retire();
                $this->stop();
            }
        };
        $helpers = [
            phasync::go(phasync::scope(...), [(new Monitor(
                $retire,
                static fn(): bool => false,
                $this->log,
            ))->run(...)]),
            phasync::go(phasync::scope(...), [$this->passSignalsOn(...)]),
        ];
        phasync::go(phasync::scope(...), [fn() => $this->watch($helpers)]);
        $side->announceReady();
        try {
            foreach ($numbers as $number) {
                phasync::go(phasync::scope(...), [fn() => $this->keepRunning($number), "copy {$number}"]);
                phasync::sleep();
            }
            $this->awaitStop();
        } finally {
            $this->stop();
        }
    }

    /** Preempted between its test and its wait, it would miss the flag. */
    #[\phasync\Uninterruptible]
    private function awaitStop(): void
    {
        while (!$this->isStopping) {
            phasync::awaitFlag($this);
        }
    }

    /** SIGQUIT stops the command. Each copy gets the others as they are. */
    public static function awaitSignal(): int
    {
        return phasync::signal(SIGQUIT, SIGUSR1, SIGUSR2, SIGCONT);
    }

    /** Sends each copy SIGTERM, and starts no more. */
    public function stop(): void
    {
        if (!$this->isStopping) {
            $this->isStopping = true;
            $this->signal(SIGTERM);
            phasync::raiseFlag($this);
        }
    }

    /** @mago-expect lint:no-ini-set */
    private static function prepareRealms(): void
    {
        $names = [
            'html_errors',
            'register_argc_argv',
            'implicit_flush',
            'output_buffering',
            'max_execution_time',
            'max_input_time',
        ];
        $settings = [];
        foreach ($names as $name) {
            $settings[$name] = (string) ini_get($name);
        }
        $limit = get_cfg_var('memory_limit');
        Page::configure($settings + ['memory_limit' => \is_string($limit) ? $limit : '128M']);
        // The limits are each copy's.
        ini_set('memory_limit', '-1');
        set_time_limit(0);
        if (get_cfg_var('fiber.stack_size') === false) {
            ini_set('fiber.stack_size', '8256K');
        }
        Monitor::request();
        Registry::of(Loop::$current)->runsCopies = true;
        Loop::$afterSleep = copy_dispatch(...);
        // The command line has no getallheaders().
        SharedCode::prepare('~/Pages/functions\.php$~');
    }

    private function keepRunning(int $number): void
    {
        ++$this->unfinished;
        try {
            for ($pause = self::FIRST_PAUSE; !$this->isStopping; $pause = min(2 * $pause, self::MAX_PAUSE)) {
                $start = (int) hrtime(true);
                $status = $this->runOnce($number);
                if ($status !== 0 && !($this->isStopping && $status === -SIGTERM)) {
                    $how = $status < 0 ? 'was killed by signal ' . -$status : "exited with code {$status}";
                    $this->log->write("copy {$number} {$how}");
                }
                $age = ((int) hrtime(true) - $start) / 1e9;
                if ($age >= self::STEADY_AGE) {
                    $pause = self::FIRST_PAUSE;
                }
                $this->pause($status === 0 ? min($pause, self::STEADY_AGE) - $age : $pause);
            }
        } finally {
            --$this->unfinished;
        }
    }

    private function pause(float $seconds): void
    {
        try {
            if (!$this->isStopping) {
                phasync::awaitFlag($this, max(0.001, $seconds));
            }
        } catch (phasync\TimeoutException) {
            return;
        }
    }

    private function runOnce(int $number): int
    {
        $page = new Page(new Request(), new NoClient());
        /** @var Member $member */
        $member = Loop::$current->running();
        $this->running[$number] = [$page, $member];
        [$file, $directory] = $this->script->locate();
        $page->run(
            $file,
            ['PHASYNC_COPY' => (string) $number] + $this->script->server(),
            Body::of($page->request),
            $directory,
        );
        unset($this->running[$number]);
        return copy_status($page->realm);
    }

    private function passSignalsOn(): never
    {
        while (true) {
            // A terminal sends SIGQUIT to the whole group, and it is the supervisor's to obey.
            $signal = self::awaitSignal();
            if ($signal !== SIGQUIT) {
                $this->signal($signal);
            }
        }
    }

    private function signal(int $signal): void
    {
        foreach ($this->running as [$page]) {
            copy_signal($page->number, $signal);
        }
        $this->interrupt();
    }

    /** @param list<\Fiber> $helpers end with the last copy */
    private function watch(array $helpers): void
    {
        while (!$this->isStopping || $this->unfinished > 0) {
            phasync::sleep(self::INTERVAL);
            $this->interrupt();
        }
        array_map(phasync::cancel(...), $helpers);
    }

    /** Ends each copy that a signal has killed. A signal that has a handler cuts a sleep short, as in a process. */
    private function interrupt(): void
    {
        /** @var array<int, bool> $isKilled */
        $isKilled = array_column(copies_interrupted(), 1, 0);
        if ($isKilled !== []) {
            foreach ($this->running as [$page, $owner]) {
                $outcome = $isKilled[$page->number] ?? null;
                if ($outcome === true) {
                    $page->cancel();
                } elseif ($outcome === false) {
                    // The first is the script itself, and any others are coroutines that it has started.
                    $script = Member::under($owner->nested)->current();
                    if ($script?->wait === Wait::SLEEP && self::canBeCutShort($script)) {
                        Loop::$core->wake($script);
                    }
                }
            }
        }
    }

    /** That is a sleep of PHP's, or phasync::sleep(). A Ticker or a RateLimiter must wait its whole time. */
    private static function canBeCutShort(Member $sleeper): bool
    {
        $fiber = $sleeper->fiber;
        $frames = $fiber?->isSuspended() === true
            ? (new \ReflectionFiber($fiber))->getTrace(\DEBUG_BACKTRACE_IGNORE_ARGS)
            : [];
        return $frames !== [] && (!isset($frames[0]['class']) || ($frames[2]['class'] ?? null) === phasync::class);
    }
}
