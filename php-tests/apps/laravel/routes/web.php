<?php

declare(strict_types=1);

use Illuminate\Support\Facades\Route;
use Illuminate\Support\Facades\View;

Route::get('/ready', static fn() => view('ready'));

Route::get('/page', static function () {
    View::share('shared', request('user'));
    config(['app.name' => request('user')]);
    usleep((int) request('wait'));
    return view('page', ['visitor' => new App\Visitor(), 'controller' => request('user')]);
});
