<?php

declare(strict_types=1);

require __DIR__ . '/../bootstrap/autoload.php';

$kernel = (require_once __DIR__ . '/../bootstrap/app.php')->make(Illuminate\Contracts\Http\Kernel::class);
$response = $kernel->handle($request = Illuminate\Http\Request::capture())->send();
$kernel->terminate($request, $response);
