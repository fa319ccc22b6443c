<?php

// Writes what `config:cache` and `route:cache` would for the tests' Laravel: `laravel-caches.php ROUTES PROVIDERS`.

declare(strict_types=1);

namespace bench;

use Illuminate\Contracts\Http\Kernel;
use Illuminate\Http\Request;
use Illuminate\Routing\RouteCollection;

const APP = __DIR__ . '/../../php-tests/apps/laravel';

require APP . '/bootstrap/autoload.php';

[, $routes, $providers] = array_map(intval(...), $argv);
$app = require APP . '/bootstrap/app.php';
$app->instance('request', Request::create('/'));
$app->make(Kernel::class)->bootstrap();

$config = $app['config']->all();
for ($number = 0; $number < $providers; $number++) {
    $config['app']['providers'][] = "Bench\\Provider{$number}";
}
if (getenv('APP_PGSQL')) {
    $server = ['driver' => 'pgsql', 'host' => '127.0.0.1', 'port' => getenv('APP_PGSQL'), 'username' => 'test'];
    $config['database'] = ['default' => 'pgsql', 'connections' => ['pgsql' => $server + ['database' => 'postgres']]];
}
$router = $app['router'];
$router->setRoutes(new RouteCollection());
for ($number = 0; $number < $routes; $number++) {
    $router->get("/section{$number}/{id}/edit", 'Bench\Controller@show')->middleware('web')->name("edit{$number}");
}
$router->get('/ready', 'Bench\Controller@show')->middleware('web');
$router->get('/wait', 'Bench\Controller@show')->middleware('web');
$router->getRoutes()->refreshNameLookups();
array_map(static fn(object $route) => $route->prepareForSerialization(), $router->getRoutes()->getRoutes());

$compiled = var_export($router->getRoutes()->compile(), true);
file_put_contents(getenv('APP_ROUTES_CACHE'), "<?php app('router')->setCompiledRoutes({$compiled});");
file_put_contents(getenv('APP_CONFIG_CACHE'), '<?php return ' . var_export($config, true) . ';');
unlink(getenv('APP_SERVICES_CACHE'));
