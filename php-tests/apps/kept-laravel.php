<?php

declare(strict_types=1);

// The files of a Laravel project whose pages leave state everywhere. CASE names a file for its provider to run.
const APP = __DIR__ . '/laravel';
$front = <<<'PHP'
    use Illuminate\Http\Request;
    use Illuminate\Contracts\Http\Kernel;
    define("LARAVEL_START", microtime(true)); // Comments, quotes and line ends do not matter.
    if (file_exists($maintenance = __DIR__ . '/../storage/framework/maintenance.php')) { require $maintenance; }
    require __DIR__ . '/../vendor/autoload.php';
    $app = require_once __DIR__ . '/../bootstrap/app.php';
    $kernel = $app->make(Kernel::class);
    $response = $kernel->handle($request = Request::capture())->send();
    $kernel->terminate($request, $response);
    PHP;
$files = [
    'public/index.php' => str_replace("\n", "\r\n", $front),
    'vendor/autoload.php' => 'require_once "Illuminate/autoload.php"; require_once "Composer/Autoload/ClassLoader.php";
        $loader = new Composer\Autoload\ClassLoader(); $loader->addPsr4("App\\\\", [__DIR__ . "/../app", ' . var_export(realpath(APP . '/app'), true) . ']);
        $loader->register(); return $loader;',
    'bootstrap/app.php' => substr(file_get_contents(APP . '/bootstrap/app.php'), 5),
    '.env' => "GREETING=hello\n",
    'config/app.php' => '$app = require ' . var_export(realpath(APP . '/config/app.php'), true) . ';
        return ["providers" => [...$app["providers"], App\Provider::class], "aliases" => ["Words" => Illuminate\Support\Str::class, "Cost" => App\Price::class], "greeting" => env("GREETING")] + $app;',
    'config/database.php' => 'return ["default" => "memory", "connections" => ["memory" => ["driver" => "sqlite", "database" => ":memory:"]]];',
    'config/auth.php' => 'return ["defaults" => ["guard" => "web"], "guards" => ["web" => ["driver" => "none"]]];',
    'resources/views/hello.blade.php' => '?>{{ $shared ?? "" }}{{ $composed ?? "" }}',
    'app/Late.php' => 'namespace App; class Late { static $seen = []; const MODE = Mode::On; static function count() { static $n = 0; return ++$n; } }',
    'app/Witness.php' => 'namespace App; class Witness { function __construct(public $n) {} function __destruct() { file_put_contents(storage_path("destructed"), "$this->n ", FILE_APPEND); } }',
    'app/Box.php' => 'namespace App; class Box { public $early = 1; public int $late; }',
    'app/Nesting.php' => 'namespace App; class Nesting { static function run($n) { if (!function_exists("App\\inner")) { if ($n === "ann") { function inner() { return "ann"; } } else { function inner() { return "bob"; } } } return inner(); } }',
    'app/Mode.php' => 'namespace App; enum Mode { case On; }',
    'app/Noisy.php' => 'namespace App; class Noisy {} $GLOBALS["noise"] = $_GET["n"];',
    'ann/Own.php' => 'namespace Tenant; class Own { const NAME = "ann"; }',
    'bob/Own.php' => 'namespace Tenant; class Own { const NAME = "bob"; }',
    'app/Price.php' => 'namespace App; class Price { const OF = "base"; static $of = "base"; static function of() { return "base"; } }',
    'ann/Price.php' => 'namespace App; class Price { const OF = "ann"; static $of = "ann"; static function of() { return "ann"; } }',
    'app/Sale.php' => 'namespace App; class Sale extends Price { use Taxed; }',
    'app/Taxed.php' => 'namespace App; trait Taxed { function taxed(Price $price): Price|int { return new Price(); } }',
    'app/Shape.php' => 'namespace App; class Shape implements Drawn { static function unnamed() { return new class extends Shape {}; } }',
    'app/Kid.php' => 'namespace App; class Kid extends \Cost {}',
    'app/Old.php' => 'namespace App; class_alias(Box::class, Old::class);',
    'app/Drawn.php' => 'namespace App; interface Drawn {}',
    'app/Other.php' => 'namespace App; class Other { const OF = "other"; static $of = "other"; static function of() { return "other"; } }',
    'uses.php' => 'use App\{Price, Sale, Shape, Drawn, Mode, Late};
        return [fn() => Price::OF, fn() => Price::$of, fn() => Price::$of .= "!", fn() => isset(Price::$of), fn() => Price::of(), fn() => (new Price())::OF,
            fn() => (fn(Price $it): Price => $it)(new ("App\\Price")()) instanceof Price, fn() => (new Sale())->taxed(new Sale())::OF, fn() => Sale::OF,
            fn() => Shape::unnamed() instanceof Drawn, fn() => (fn(Mode $mode) => $mode->name)(Late::MODE), fn() => Cost::of(), App\Provider::$price,
            fn() => new App\Kid() instanceof Cost, fn() => (new App\Old())::class, fn() => (bool) require_once base_path("app/Old.php")];',
    'app/Provider.php' => <<<'PHP'
        namespace App;
        use Illuminate\Support\Facades\{Auth, DB, URL};
        class Provider extends \Illuminate\Support\ServiceProvider {
            static $found, $graph, $state, $price;
            function register() {
                getenv('CASE') === 'register' && self::$found = $_SERVER['QUERY_STRING'];
            }
            function boot() {
                URL::forceScheme('https');
                self::$price = \Closure::bind(fn() => Price::of(), null, Box::class);
                Auth::viaRequest('none', fn() => null);
                getenv('CASE') || self::$graph = (require getenv('GRAPH')) ? \RandomGraph\Graph::build(7) : null;
                $this->app->instance('tenant', (object) ['name' => 'none']);
                set_error_handler([$this, 'hidden'], E_USER_NOTICE);
                is_file($case = base_path('cases/' . getenv('CASE') . '.php')) && self::$found = require $case;
            }
            function hidden() { self::$state = 'handled'; }
        }
        PHP,
    'routes/web.php' => <<<'PHP'
        use Illuminate\Support\Facades\{Auth, DB, Event, Route, View};
        Route::get('/found', fn() => (string) (App\Provider::$found instanceof Closure ? (App\Provider::$found)() : App\Provider::$found));
        Route::get('/greeting', fn() => config('app.greeting'));
        Route::get('/coroutines', fn() => phasync::all(array_map(fn($n) => fn() => usleep($n * 300) ?? request()->ip(), [request('n') % 5, 1, 3])));
        Route::get('/graph', function () { App\Provider::$graph->change((int) request('n'), 60); return App\Provider::$graph->describe(); });
        Route::get('/state', function () {
            $n = request('n');
            $before = [
                app('tenant')->name, config('app.name'), app()->getLocale(), App\Late::$seen, App\Late::count(), App\Late::MODE->name, Words::hasMacro('mine'),
                Event::hasListeners('mine'), Auth::id(), view('hello')->render(), App\Note::query()->toSql(), array_keys(DB::getConnections()),
                date('e'), ini_get('precision'), getenv('MINE'), getenv('GREETING'), $_SERVER['GREETING'], request()->server('GREETING'), url('/x'),
                app()->environment(), microtime(true) - LARAVEL_START < 60, LARAVEL_START >= $_SERVER['REQUEST_TIME_FLOAT'], $GLOBALS['mine'] ?? null,
                get_class($GLOBALS['app']), count(spl_autoload_functions()), in_array('mine', stream_get_wrappers()), App\Provider::$state, error_reporting(),
                (require_once base_path('config/auth.php')) === true, is_array(require_once base_path('once.php')),
            ];
            [app('tenant')->name, App\Late::$seen[], $GLOBALS['mine']] = [$n, new ArrayObject([app()]), $n];
            config(['app.name' => $n]);
            app()->setLocale($n);
            Words::macro('mine', fn() => $n);
            Event::listen('mine', fn() => $n);
            Auth::setUser(new Illuminate\Auth\GenericUser(['id' => $n]));
            View::share('shared', $n);
            View::composer('hello', fn($view) => $view->with('composed', $n));
            App\Note::addGlobalScope('mine', fn($query) => $query->where($n, 1));
            DB::statement('CREATE TABLE mine (a)');
            date_default_timezone_set('Asia/Tokyo');
            ini_set('precision', '3');
            putenv("MINE=$n");
            stream_wrapper_register('mine', stdClass::class);
            trigger_error('x');
            $closures = array_map(fn() => fn() => null, range(1, 50));
            usleep(2000);
            // These take the handles of objects that have outlived a wait.
            $closures = null;
            app()->instance('witness', new App\Witness($n));
            request('end') === 'exit' && exit(json_encode($before));
            request('end') === 'throw' && abort(418);
            request('end') === 'coroutine' && class_exists('phasync') && phasync::await(phasync::go(fn() => App\Late::$seen[] = new stdClass()));
            return [$before, app('tenant')->name, Auth::id(), view('hello')->render(), App\Note::query()->toSql(), App\Provider::$state];
        });
        Route::get('/override', function () {
            $loaded = fn() => [class_exists(App\Price::class, false), in_array(App\Price::class, get_declared_classes()), in_array(base_path('app/Price.php'), get_included_files())];
            [$seen, $uses, $own] = [[$loaded()], require base_path('uses.php'), base_path('ann/Price.php')];
            match (request('by')) {
                null => null,
                'folder' => $GLOBALS['loader']->addPsr4('App\\', base_path('ann'), true),
                'map' => $GLOBALS['loader']->addClassMap([App\Price::class => $own]),
                'loader' => spl_autoload_register(fn($class) => $class === App\Price::class && require $own, prepend: true),
                'late' => new App\Price() && $GLOBALS['loader']->addClassMap([App\Price::class => $own]),
                'require' => class_exists(App\Price::class, false) || require $own,
                'once' => require_once base_path('app/Price.php'),
                'eval' => eval('?>' . file_get_contents($own)),
                'alias' => class_alias(App\Other::class, App\Price::class),
            };
            foreach (request('use') === null ? $uses : [$uses[request('use')]] as $use) {
                array_push($seen, $use(), $loaded());
            }
            return $seen;
        });
        Route::get('/declare', function () {
            $n = request('n');
            switch (request('what')) {
                case 'constant': define('MINE', $n); return MINE;
                case 'function': eval("function mine() { return '$n'; }"); return mine();
                case 'class': require base_path("$n/Own.php"); return Tenant\Own::NAME;
                case 'alias': class_alias($n === 'ann' ? App\Late::class : App\Note::class, 'Mine'); return (new Mine())::class;
                case 'loader': $GLOBALS['loader']->addPsr4('Tenant\\', base_path($n)); return Tenant\Own::NAME;
                case 'nested': return App\Nesting::run($n);
                case 'inner': if ($n === 'ann') { class Row { const NAME = 'ann'; } } else { class Row { const NAME = 'bob'; } } return Row::NAME;
                case 'again': config(['app.name' => $n]); $first = app(); $second = require base_path('bootstrap/app.php'); $first::setInstance($first); return json_encode([$first === $second, $second->bound('config')]);
                case 'noisy': new App\Noisy(); return $GLOBALS['noise'];
                case 'required': require base_path('app/Late.php'); return App\Late::count();
                case 'fatal': app('tenant')->name = $n; ini_set('memory_limit', '64M'); return strlen(str_repeat('x', 1 << 28));
            }
        });
        PHP,
    'once.php' => 'return [];',
];
foreach (['logging', 'session', 'view'] as $name) {
    $files["config/$name.php"] = 'return require ' . var_export(realpath(APP . "/config/$name.php"), true) . ';';
}

return $files;
