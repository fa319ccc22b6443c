<?php

declare(strict_types=1);

return ['default' => 'redis', 'prefix' => env('APP_QUEUE'), 'stores' => ['redis' => ['driver' => 'redis']]];
