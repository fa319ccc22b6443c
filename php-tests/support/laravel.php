<?php

declare(strict_types=1);

use Illuminate\Contracts\Http\Kernel;
use Illuminate\Http\Request;
use Symfony\Component\HttpFoundation\Response;

require_once __DIR__ . '/../apps/laravel/bootstrap/autoload.php';

/** Gives the application a folder to write to, which is removed when the process ends. */
function prepare_laravel(): void
{
    $storage = sys_get_temp_dir() . '/phasync-' . bin2hex(random_bytes(6));
    mkdir($storage);
    register_shutdown_function(static fn() => exec('rm -r ' . escapeshellarg($storage)));
    putenv("APP_STORAGE={$storage}");
    putenv("APP_SERVICES_CACHE={$storage}/services.php");
    putenv("APP_PACKAGES_CACHE={$storage}/packages.php");
}

function boot_laravel(): Kernel
{
    return (require __DIR__ . '/../apps/laravel/bootstrap/app.php')->make(Kernel::class);
}

function laravel_reply(Kernel $kernel, string $target): Response
{
    $response = $kernel->handle($request = Request::create($target));
    $kernel->terminate($request, $response);
    return $response;
}

prepare_laravel();
