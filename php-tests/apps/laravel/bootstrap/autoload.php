<?php

declare(strict_types=1);

require_once getenv('APP_AUTOLOAD') ?: 'Illuminate/autoload.php';

spl_autoload_register(static function (string $class): void {
    if (str_starts_with($class, 'App\\') && is_file($file = __DIR__ . '/../app/' . substr($class, 4) . '.php')) {
        require $file;
    }
});
