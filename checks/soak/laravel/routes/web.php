<?php

declare(strict_types=1);

use Illuminate\Support\Facades\Route;
use phasync\Http\Response;
use phasync\Http\WebSocket;
use phasync\Topic;

require getenv('APP_BASE') . '/routes/web.php';

Route::get('/release', static fn() => config('app.release'));

Route::get('/dispatch', static function (): string {
    dispatch(new App\Job(request('name')));
    return request('name');
});

Route::get('/sleep', static function (): string {
    usleep(1000 * (int) request('ms'));
    return str_repeat('Awake. ', 20_000);
});

Route::get('/socket', static function () {
    $socket = Response::websocket(static function (WebSocket $socket): void {
        $socket->subscribe('all');
        while (($text = $socket->receive()) !== null) {
            Topic::publish('all', $text);
        }
    });
    return response()->stream($socket->send(...));
});

Route::get('/events', static fn() => response()->stream(Response::events(Topic::subscribe('all'))->send(...)));
