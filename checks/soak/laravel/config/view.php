<?php

declare(strict_types=1);

// All releases share their views. Blade writes one in place, so a request could find a new release's empty.
return ['paths' => [getenv('APP_BASE') . '/resources/views'], 'compiled' => storage_path()];
