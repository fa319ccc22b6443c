--TEST--
Handler::classic(): a request's coroutines share its state, exit() ends them all, and the next request starts clean
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

$server = new Served(<<<'PHP'
    $GLOBALS["served"] = 0;
    $gate = new phasync\Semaphore(1);
    ini_set('precision', '10');
    function guarded(Closure $fn) { try { $fn(); } catch (Throwable) { echo ' caught'; } finally { echo ' finally'; } echo ' after'; }
    return Handler::classic(function () use ($gate) {
        static $calls = 0;
        register_shutdown_function(fn() => print ' shutdown');
        $leave = function () { usleep(1000); exit('bye'); };
        match (strtok($_SERVER['REQUEST_URI'], '?')) {
            '/shared' => print ++$calls . ' ' . ++$GLOBALS['served'] . ' ' . PHP_SAPI,
            '/user' => [
                header("X-User: $_GET[n]"),
                ini_set('precision', $_GET['n'] % 9 + 1),
                phasync::await(phasync::go(function () { usleep(random_int(0, 9000)); echo $_GET['n'], ' ', ini_get('precision'); $_COOKIE['set'] = $_GET['n']; })),
                phasync::await(phasync::task((function () { yield phasync\Op::sleep(0.001); echo " $_COOKIE[set]"; })())),
                (new phasync\Isolate())->run(function () { usleep(1000); echo " $_GET[n] ", ini_get('precision'); }),
                phasync::go(function () { usleep(2000); echo ' late'; }),
            ],
            '/dirty' => [ob_start(), set_error_handler(fn() => print 'handler'), ini_set('precision', '3'), putenv('DIRT=1'), chdir('/'), print 'open'],
            '/clean' => print json_encode([ob_list_handlers() === (ini_get('output_buffering') ? ['default output handler'] : []), set_error_handler(null), ini_get('precision'), getenv('DIRT'), getcwd() === '/']),
            '/exit-at-once' => guarded(fn() => phasync::go(fn() => guarded(fn() => exit('bye')))),
            '/exit-awaited' => guarded(fn() => phasync::await(phasync::go(fn() => guarded($leave)))),
            '/exit-sleeping' => guarded(fn() => [phasync::go($leave), phasync::go(fn() => guarded(fn() => sleep(100))), sleep(100)]),
            '/exit-last' => phasync::go($leave),
            '/exit-beside' => [phasync::go(fn() => guarded(fn() => sleep(100))), $leave()],
            '/exit-nested' => guarded(fn() => phasync::run(fn() => guarded(fn() => phasync::shield($leave)))),
            '/exit-task' => guarded(fn() => phasync::await(phasync::task((function () { yield phasync\Op::sleep(0.001); exit('bye'); })()))),
            '/exit-holding' => guarded(fn() => $gate->with($leave, 5)),
            '/exit-isolate' => guarded(fn() => (new phasync\Isolate())->run($leave)),
            '/throw-beside' => [set_exception_handler(fn($error) => print $error->getMessage()), phasync::go(fn() => throw new Exception('unawaited'))],
            '/garbage' => [(function () { $it = new class { public $self; function __destruct() { echo "freed $_GET[n]"; } }; $it->self = $it; })(), usleep(20000)],
            '/collect' => [usleep(10000), gc_collect_cycles(), print 'collected'],
            '/fork' => print phasync::fork(fn() => $_GET['n']),
        };
    });
    PHP . "\n");

$body = fn($target) => fetch($server->url, $target)[2];
echo $body('/shared'), "\n", $body('/shared'), "\n";

$wrong = 0;
foreach (fetch_all($server->url, array_map(fn($n) => "/user?n=$n", range(0, 299))) as $n => [$status, $lines, $text]) {
    $wrong += (int) (!in_array("X-User: $n", $lines) || $text !== "$n " . ($n % 9 + 1) . " $n $n 10 late shutdown");
}
echo "$wrong wrong\n", $body('/dirty'), "\n", $body('/clean'), "\n";

foreach (explode(' ', 'at-once awaited sleeping last beside nested task holding holding isolate') as $how) {
    echo "$how: ", $body("/exit-$how"), "\n";
}
echo $body('/throw-beside'), "\n", $body('/fork?n=forked'), "\n";
[$garbage, $collector] = fetch_all($server->url, ['/garbage?n=1', '/collect?n=2']);
echo substr_count($garbage[2], 'freed 1'), " $collector[2]\n", $body('/shared'), "\n", $server->stop();
?>
--EXPECT--
1 1 phasync shutdown
2 2 phasync shutdown
0 wrong
open shutdown
[true,null,"10",false,false] shutdown
at-once: bye shutdown
awaited: bye shutdown
sleeping: bye shutdown
last: bye shutdown
beside: bye shutdown
nested: bye shutdown
task: bye shutdown
holding: bye shutdown
holding: bye shutdown
isolate: bye shutdown
unawaited shutdown
forked shutdown
1 collected shutdown
3 3 phasync shutdown
