--TEST--
What an asynchronous signal handler throws into LoopCode goes to set_signal_error_function(), and the code goes on
--FILE--
<?php
require __DIR__ . '/../support/engines.php';
in_each_engine(__FILE__, __COMPILER_HALT_OFFSET__);
__halt_compiler();

use function phasync\ext\set_signal_error_function;

function signal() { posix_kill(getmypid(), SIGUSR1); return 'went on'; }

#[phasync\ext\LoopCode]
class Library {
    public static $thrown = 0, $taken = 0, $isOn = true;
    public $queue = [], $sum = 0;

    static function once() { return [posix_kill(getmypid(), SIGUSR1), 'went on'][1]; }
    static function inClosure() { return (function () { $text = 'went' . posix_kill(getmypid(), SIGUSR1) . 'on'; return $text; })(); }
    static function underCallback() { return json_encode(array_map('posix_kill', [getmypid(), getmypid()], [SIGUSR1, 0])); }
    static function calling() { return signal(); }
    static function take() { self::$taken++; }
    static function handle() { if (self::$isOn) { self::$thrown++; throw new DomainException(); } }

    function push($item) { $this->queue[] = $item; }

    /** Signals come from another process, and so land anywhere. */
    function churn($pipe, $signals) {
        fwrite($pipe, "\n");
        for ($rounds = 0; self::$taken < $signals; $rounds++) {
            $this->sum = 0;
            for ($i = 0; $i < 50; $i++) {
                $this->push(["n{$i}-" . strlen("$i"), max($i, 0)]);
            }
            foreach ($this->queue as [$name, $number]) {
                $this->sum += $number + strlen($name);
            }
            $this->queue = [];
            for ($i = $total = 0; $i < 3000; $i++) {
                $total = ($total + $i * 3) % 1_000_003;
            }
            $this->sum += $total - 495_461;
            if ($this->sum !== 1465) {
                break;
            }
        }
        self::$isOn = false;
        return $this->sum;
    }
}

pcntl_async_signals(true);
pcntl_signal(SIGUSR1, fn() => throw new DomainException('from the handler'));
show_error(fn() => print Library::once());

set_signal_error_function(fn(Throwable $error) => print "took \"{$error->getMessage()}\", ");
echo Library::once(), "\n", Library::inClosure(), "\n", Library::underCallback(), "\n";
(new Fiber(fn() => print Library::once() . "\n"))->start();
show_error(fn() => print Library::calling());
set_signal_error_function(null);
show_error(fn() => print Library::once());

set_signal_error_function(Library::take(...));
pcntl_signal(SIGUSR1, Library::handle(...));
phasync\ext\set_preempt_function(fn() => null, 0.001);
$sender = proc_open(['sh', '-c', 'read go; while kill -USR1 $PPID; do i=0; while [ $i -lt 50 ]; do i=$((i + 1)); done; done'], [['pipe', 'r']], $pipes);
echo (new Library())->churn($pipes[0], 1000), ', all taken: ', json_encode(Library::$thrown === Library::$taken), "\n";
proc_terminate($sender);
proc_close($sender);

pcntl_signal(SIGUSR1, function () { exit("exit() exits\n"); });
echo Library::once();
?>
--EXPECT--
DomainException: from the handler
took "from the handler", went on
took "from the handler", went1on
took "from the handler", [true,true]
took "from the handler", went on
DomainException: from the handler
DomainException: from the handler
1465, all taken: true
exit() exits
