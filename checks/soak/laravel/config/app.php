<?php

declare(strict_types=1);

$base = require getenv('APP_BASE') . '/config/app.php';
$providers = [
    Illuminate\Bus\BusServiceProvider::class,
    Illuminate\Foundation\Providers\ConsoleSupportServiceProvider::class,
    Illuminate\Queue\QueueServiceProvider::class,
];

return ['providers' => [...$base['providers'], ...$providers], 'release' => basename(dirname(__DIR__))] + $base;
