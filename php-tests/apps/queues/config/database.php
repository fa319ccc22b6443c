<?php

declare(strict_types=1);

return [
    'default' => 'sqlite',
    'connections' => ['sqlite' => ['driver' => 'sqlite', 'database' => ':memory:']],
    'migrations' => 'migrations',
    'redis' => ['client' => 'phpredis', 'default' => ['host' => '127.0.0.1', 'port' => env('PHASYNC_REDIS_PORT')]],
];
