<?php

declare(strict_types=1);

return [
    'driver' => 'file',
    'files' => storage_path(),
    'cookie' => 'session',
    'lifetime' => 10,
    'lottery' => [0, 1],
    'expire_on_close' => false,
    'encrypt' => false,
    'path' => '/',
    'domain' => null,
    'secure' => false,
    'http_only' => true,
];
