--TEST--
The process ends as usual while calls are parked, a loop is preempted and a thread is stuck
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

$fifo = sys_get_temp_dir() . '/phasync-ending-' . getmypid();
posix_mkfifo($fifo, 0600);
$endings = [
    'exit(3);',
    'eval("function twice() {} function twice() {}");',
    'ini_set("memory_limit", "16M"); for ($all = [];;) { $all[] = str_repeat("x", 100_000); }',
    'set_time_limit(1); while (true);',
];
foreach ($endings as $ending) {
    [$output, $status] = run_php('
        register_shutdown_function(fn() => ini_set("memory_limit", "-1"));
        register_shutdown_function(fn() => phasync::run(function () {
            $other = phasync::go(fn() => usleep(1000) ?? "ran");
            echo "shutdown on ", gethostbyname("localhost"), " ", phasync::await($other);
        }));
        phasync::run(function () {
            [$near, $far] = socket_pair();
            phasync::go(fn() => fread($near, 1));
            phasync::go(fn() => sleep(100));
            phasync::go(fn() => fopen("' . $fifo . '", "r")); // Nobody writes, so its thread never returns.
            phasync::go(fn() => phasync::scope(function () { phasync::yield(); while (true); }));
            phasync::sleep(0.001);
            ' . $ending . '
        });
    ', '-d', 'fatal_error_backtraces=0');
    echo "$status: ", trim($output), "\n";
}
unlink($fifo);

echo "-- a preempt function that is set after the extension's own end of the request\n";
var_dump(run_php('
    class Late {
        public $context;
        function stream_open() { return true; }
        function stream_close() { phasync\ext\set_preempt_function(fn() => null, 0.001); echo "closed"; }
    }
    stream_wrapper_register("late", Late::class);
    $stream = fopen("late://", "r");
'));
?>
--EXPECTF--
3: shutdown on 127.0.0.1 ran
255: Fatal error: Cannot redeclare %Stwice()%s
shutdown on 127.0.0.1 ran
255: Fatal error: Allowed memory size of %s
shutdown on 127.0.0.1 ran
255: Fatal error: Maximum execution time of 1 second exceeded %s
shutdown on 127.0.0.1 ran
-- a preempt function that is set after the extension's own end of the request
array(2) {
  [0]=>
  string(6) "closed"
  [1]=>
  int(0)
}
