--TEST--
set_stop_function() stops a loop where a switch is forbidden, between two iterations. This hangs if it does not
--FILE--
<?php
require __DIR__ . '/../support/engines.php';
in_each_engine(__FILE__, __COMPILER_HALT_OFFSET__);
__halt_compiler();

use function phasync\ext\{set_preempt_function, set_stop_function};

class Stopped extends Exception {}
class State { static $wanted = false, $questions = 0, $open = 0, $live = 0, $loop, $inside = false; }
class Held { function __construct() { State::$live++; } function __destruct() { State::$live--; } }
class Magic { function __get($name) { run(); } function __call($name, $arguments) { run(); } }
function run() { $held = new Held(); State::$wanted = true; (State::$loop)(); }
// PHP blocks every signal in a handler, that of the time limit too.
function handle() { pcntl_sigprocmask(SIG_UNBLOCK, [SIGPROF]); run(); }
function pass($seconds) { for ($end = hrtime(true) + $seconds * 1e9; hrtime(true) < $end;) {} }
function add($x) { return $x + 1; }
function fib($n) { return $n < 2 ? $n : fib($n - 1) + fib($n - 2); }
#[phasync\Uninterruptible]
function atomic() { State::$open++; for ($i = 0; $i < 20_000; $i++) { add($i); } State::$open--; }
#[phasync\ext\LoopCode]
class Library {
    static function work($rounds) { State::$open++; for ($i = 0; $i < $rounds; $i++) {} State::$open--; }
}

set_preempt_function(fn() => null, 0.001);
set_stop_function($stop = function (bool $atBoundary): bool {
    State::$questions++;
    if ($atBoundary) {
        State::$wanted = false;
        throw new Stopped();
    }
    return State::$wanted;
});

$loops = [
    'empty' => function () { while (true) {} },
    'arithmetic' => function () { for ($i = 0; ; $i++) { $s = $i * 2; } },
    'a catch-all inside' => function () { while (true) { try { State::$open++; add(1); State::$open--; } catch (Throwable) {} } },
    'an array first' => function () { $i = new Held(); while (true) { $s = [$i, $i]; } },
    'long iterations' => function () { while (true) { State::$open++; fib(18); State::$open--; } },
    'uninterruptible calls' => function () { while (true) { atomic(); } },
    "calls of the loop's code" => function () { while (true) { Library::work(3); } },
    'starting Fibers' => function () { while (true) { try { (new Fiber(fn() => 1))->start(); } catch (FiberError) {} } },
];
$places = [
    'array_map' => fn() => array_map(run(...), [1]),
    'usort' => function () { $a = [1, 2]; usort($a, run(...)); },
    '__get' => function () { $m = new Magic(); $x = $m->x; },
    '__call' => fn() => (new Magic())->x(),
    'a destructor' => function () { new class { function __destruct() { run(); } }; },
    'an error handler' => function () { set_error_handler(run(...)); try { echo $undefined; } finally { restore_error_handler(); } },
    'a signal handler' => function () { pcntl_signal(SIGUSR1, handle(...)); posix_kill(getmypid(), SIGUSR1); pcntl_signal_dispatch(); },
    'an autoloader' => function () { spl_autoload_register($f = run(...)); try { class_exists('Missing'); } finally { spl_autoload_unregister($f); } },
    'require_once' => function () { file_put_contents($file = tempnam(sys_get_temp_dir(), 'phasync'), '<?php run();'); try { require_once $file; } finally { unlink($file); } },
    'an open buffer' => function () { ob_start(); try { run(); } finally { ob_end_clean(); } },
    'a Fiber that the preempt function does not suspend' => fn() => (new Fiber(run(...)))->start(),
];
foreach ($places as $where => $place) {
    foreach ($loops as $name => State::$loop) {
        try {
            (new Fiber($place))->start();
        } catch (Stopped $e) {
            unset($e);
        }
        echo [State::$open, State::$live, State::$wanted] === [0, 0, false] ? '' : "$name in $where: unclean\n";
    }
}
echo count($loops), ' loops in ', count($places), " places\n";

function attempt($name, $fn) {
    State::$wanted = true;
    try {
        array_map(function () use ($name, $fn) { $fn(); echo "$name ends, "; while (true) {} }, [1]);
    } catch (Stopped) {
        echo "then it is stopped\n";
    }
}
attempt('Uninterruptible', #[phasync\Uninterruptible] fn() => pass(0.02));
attempt('a Fiber under Uninterruptible', #[phasync\Uninterruptible] fn() => (new Fiber(pass(...)))->start(0.02));
attempt('a callback in that Fiber', #[phasync\Uninterruptible] fn() => (new Fiber(fn() => array_map(pass(...), [0.02])))->start());
attempt('LoopCode', fn() => Library::work(5_000_000));

// The timer fires during the sleep, so its interrupt and that of the signal are served as one.
State::$loop = $loops['empty'];
pcntl_async_signals(true);
try {
    $sender = proc_open(['sh', '-c', 'sleep 0.05; kill -USR1 $PPID'], [], $pipes);
    sleep(20);
} catch (Stopped) {
    echo "an asynchronous handler is stopped\n";
}

// Each count is bounded by the time that has passed, however long that was.
[State::$questions, $start] = [0, hrtime(true)];
array_map(function () { while (State::$questions < 100) { add(1); } }, [1]);
echo 'it is asked about once a millisecond: ', json_encode(hrtime(true) - $start > 50e6), "\n";

set_stop_function(function () {
    echo State::$inside ? "entered again\n" : '';
    State::$inside = true;
    phasync\ext\end_slice();
    pass(0.004);
    if (++State::$questions === 3) {
        show_error(fn() => Fiber::suspend());
    }
    return State::$inside = false;
});
State::$questions = 0;
(new Fiber(fn() => array_map(function () { while (State::$questions < 3) {} }, [1])))->start();

set_stop_function(fn() => print "called\n");
set_preempt_function(null);
array_map(pass(...), [0.01]);
set_stop_function(null);
set_preempt_function(fn() => null, 0.001);
array_map(pass(...), [0.01]);
show_error(fn() => set_stop_function('strlen'));
?>
--EXPECTF--
8 loops in 11 places
Uninterruptible ends, then it is stopped
a Fiber under Uninterruptible ends, then it is stopped
a callback in that Fiber ends, then it is stopped
LoopCode ends, then it is stopped
an asynchronous handler is stopped
it is asked about once a millisecond: true
FiberError: Cannot switch fibers in current execution %s
TypeError: phasync\ext\set_stop_function(): Argument #1 ($fn) must be of type Closure, string given
