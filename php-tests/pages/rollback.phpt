--TEST--
Handler::booted() rolls each request back: random graphs answer as after a fresh boot, and what is shared on purpose stays
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

$graph = 'require_once ' . var_export(realpath(__DIR__ . '/../support/RandomGraph.php'), true) . ';';
$server = new Served($graph . <<<'PHP'
    $booted = fn(int $seed, int $uses) => Handler::booted(function () use ($seed) {
        $graph = RandomGraph\Graph::build($seed);
        return function () use ($graph) {
            $graph->change((int) $_GET['change'], 40);
            usleep(500);
            $graph->change($_GET['change'] + 1, 40);
            echo $graph->describe();
        };
    }, maxRequests: $uses);
    $all = array_map(fn($seed) => ['/kept' => $booted($seed, 1000), '/fresh' => $booted($seed, 1)], range(0, 9));
    return fn(Request $request) => $all[$request->parameters()['boot']][$request->path]($request);
    PHP);
[$same, $distinct] = [0, []];
foreach (range(0, under_valgrind() ? 1 : 9) as $boot) {
    foreach (array_chunk(range(1, 12), 3) as $changes) {
        $ask = fn($path) => array_column(fetch_all($server->url, array_map(fn($n) => "$path?boot=$boot&change={$n}00", $changes)), 2);
        [$kept, $fresh] = [$ask('/kept'), $ask('/fresh')];
        $kept === $fresh || exit("boot $boot, changes $changes[0] and on:\n$kept[0]\n$fresh[0]");
        $distinct += array_flip($kept);
        $same += count($kept);
    }
}
echo count($distinct) === $same && strlen(array_key_first($distinct)) > 1000 ? 'all agree' : 'too simple', "\n", $server->stop();

$server = new Served(<<<'PHP'
    #[phasync\Shared] final class Cache { public $hits = 0; }
    final class App { public $user; #[phasync\Shared] public $served = 0; public $last; static $mode = 'boot'; }
    final class Witness { function __construct(private App $app) {} function __destruct() { $this->app->user = 'destructor'; } }
    $outside = new ArrayObject();
    return Handler::booted(function () use ($outside) {
        [$app, $cache, $GLOBALS['name']] = [new App(), new Cache(), 'boot'];
        date_default_timezone_set('Asia/Tokyo');
        return function () use ($app, $cache, $outside) {
            $outside[] = 1;
            echo json_encode([$app->user, App::$mode, $GLOBALS['name'], date('e'), count(spl_autoload_functions()), in_array('mine', stream_get_wrappers())]);
            echo ' shared: ', ++$app->served, ++$cache->hits, count($outside);
            [$app->user, App::$mode, $GLOBALS['name'], $app->last] = ['ann', 'page', 'page', new Witness($app)];
            date_default_timezone_set('UTC');
            array_map(spl_autoload_unregister(...), array_slice(spl_autoload_functions(), 1));
            spl_autoload_register(fn() => null);
            spl_autoload_register(fn() => null);
            stream_wrapper_register('mine', Cache::class);
        };
    });
    PHP);
$replies = array_map(fn() => explode(' ', fetch($server->url, '/')[2], 2), [1, 2, 3]);
echo count(array_unique(array_column($replies, 0))), ' ', substr($replies[2][0], 0, 34), ' ', $replies[2][1], "\n", $server->stop();
?>
--EXPECT--
all agree
1 [null,"boot","boot","Asia\/Tokyo", shared: 333
