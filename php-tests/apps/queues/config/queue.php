<?php

declare(strict_types=1);

return [
    'default' => 'redis',
    'connections' => ['redis' => ['driver' => 'redis', 'queue' => env('APP_QUEUE'), 'retry_after' => env('APP_RETRY_AFTER')]],
    'failed' => ['driver' => 'null'],
];
