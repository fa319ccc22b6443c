<?php

// The tests' Laravel, booted once in each of Swoole's workers: `laravel.php WORKERS`. Each request gets a copy of the
// container and the config, and the framework's own state is reset by hand. What an application keeps in statics is not.

declare(strict_types=1);

namespace bench\swoole;

use Illuminate\Container\Container;
use Illuminate\Contracts\Http\Kernel;
use Illuminate\Http\Request;
use Illuminate\Support\Facades\Facade;
use Swoole\Http;

const APP = __DIR__ . '/../../../php-tests/apps/laravel';

require APP . '/bootstrap/autoload.php';

$booted = require APP . '/bootstrap/app.php';
$booted->instance('request', Request::create('/'));
$kernel = $booted->make(Kernel::class);
$kernel->bootstrap();
$holders = ['app' => [$kernel], 'container' => [$booted['router'], $booted['view'], $booted['events']]];

$server = new Http\Server('127.0.0.1', 0, SWOOLE_PROCESS);
$server->set([
    'worker_num' => (int) $argv[1],
    'dispatch_mode' => 3,
    'enable_coroutine' => false,
    'log_level' => SWOOLE_LOG_ERROR,
]);
$server->on('request', static function (Http\Request $in, Http\Response $out) use ($booted, $kernel, $holders): void {
    $app = clone $booted;
    $app->instance('app', $app);
    $app->instance(Container::class, $app);
    $app->instance('config', clone $booted['config']);
    Container::setInstance($app);
    Facade::clearResolvedInstances();
    Facade::setFacadeApplication($app);
    foreach ($holders as $property => $objects) {
        foreach ($objects as $object) {
            (fn() => $this->{$property} = $app)->call($object);
        }
    }
    $variables = array_change_key_case($in->server, CASE_UPPER) + ['HTTP_HOST' => $in->header['host']];
    $request = new Request($in->get ?? [], $in->post ?? [], [], $in->cookie ?? [], [], $variables, $in->rawContent());
    $response = $kernel->handle($request);
    $out->status($response->getStatusCode());
    foreach ($response->headers->allPreserveCase() as $name => $values) {
        $out->header($name, implode(', ', $values));
    }
    $out->end($response->getContent());
    $kernel->terminate($request, $response);
    $request->route()?->flushController();
    $app['view']->flushState();
    $app->flush();
});
$server->on('start', static fn() => print "Listening on http://127.0.0.1:{$server->port}\n");
$server->start();
