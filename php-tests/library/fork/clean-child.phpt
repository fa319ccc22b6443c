--TEST--
However a child ends, it runs none of its parent's code
--FILE--
<?php
require __DIR__ . '/../../support/Program.php';

$endings = [
    'return' => 'say("child"); gc_collect_cycles();',
    'throw' => 'throw new Exception("thrown");',
    'exit' => 'exit("bye\n");',
    'exit in a coroutine' => 'phasync::go(function () { phasync::sleep(0.001); exit(1); });',
    'fatal error' => 'eval("function say() {}");',
    'memory' => 'ini_set("memory_limit", "16M"); for ($all = []; true; $all[] = str_repeat("x", 100));',
    'memory, shown' => 'ini_set("display_errors", "stderr"); ini_set("memory_limit", "16M"); function down() { down(); } down();',
    'signal' => 'posix_kill(getmypid(), SIGUSR1); phasync::sleep(5);',
];
foreach ($endings as $name => $ending) {
    [$output, $status] = run_php('
        function say($line) { echo "$line\n"; }
        function in_parent($what) { if (getmypid() !== $GLOBALS["parent"]) { fwrite(STDERR, "THE CHILD RAN $what\n"); } }
        class Noisy { public $self; function __destruct() { in_parent("a destructor"); } }
        $parent = getmypid();
        $global = new Noisy();
        $file = tmpfile();
        register_shutdown_function(fn () => in_parent("a shutdown function"));
        pcntl_signal(SIGUSR1, fn () => in_parent("a signal handler"));
        ob_start(function ($text) { in_parent("an output handler"); return $text; });
        echo "buffered once\n";
        phasync::run(function () {
            $local = new Noisy();
            $garbage = new Noisy();
            $garbage->self = $garbage;
            unset($garbage);
            phasync::go(function () { try { phasync::yield(); phasync::sleep(0.001); } finally { in_parent("a coroutine"); } });
            show_error(fn () => phasync::fork(function () { ' . $ending . ' }));
        });
        echo file_exists(stream_get_meta_data($file)["uri"]) ? "" : "THE CHILD REMOVED A FILE\n";
    ', '-d', 'display_errors=0', '-d', 'fatal_error_backtraces=0');
    // Whether PHP shows the error before it closes the buffers, where the child may have to end, depends on its version.
    echo "== $name: $status\n", preg_replace('/^Fatal error: Allowed memory.*\n/', '', $output);
}

mt_srand(1);
echo count(array_unique([phasync::fork(mt_rand(...)), phasync::fork(mt_rand(...)), mt_rand()])), " random numbers\n";
?>
--EXPECTF--
== return: 0
child
buffered once
no exception
== throw: 0
buffered once
Exception: thrown
== exit: 0
bye
buffered once
phasync\ProcessException: The child process called exit()
== exit in a coroutine: 0
buffered once
phasync\ProcessException: The child process called exit()
== fatal error: 0
buffered once
phasync\ProcessException: The child process had a fatal error: Cannot redeclare %s
== memory: 0
buffered once
phasync\ProcessException: The child process had a fatal error: Allowed memory size of %s
== memory, shown: 0
buffered once
phasync\ProcessException: The child process had a fatal error: Allowed memory size of %s
== signal: 0
buffered once
phasync\ProcessException: The child process was killed by signal 10
3 random numbers
