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

Route::get('/wait', static function () {
    usleep((int) request('wait'));
    return view('ready');
});

Route::middleware('session')->group(static function () {
    Route::get('/notes', static function () {
        $notes = App\Note::where('user', session('user', ''))->get();
        App\Note::resolveConnection()->select('SELECT SLEEP(?)', [request('wait', 0)]);
        return view('notes', ['notes' => $notes]);
    });

    Route::post('/notes', static function () {
        $file = request()->validate(['user' => 'required', 'file' => 'required|file'])['file'];
        session(['user' => request('user')]);
        App\Note::create(['user' => request('user'), 'text' => $file->getClientOriginalName() . ': ' . $file->get()]);
        return redirect('/notes')->with('said', 'Saved for ' . request('user'));
    });
});
