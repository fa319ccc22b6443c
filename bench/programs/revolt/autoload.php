<?php

declare(strict_types=1);

require __DIR__ . '/../support.php';

spl_autoload_register(static function (string $class): void {
    if (str_starts_with($class, 'Revolt\\')) {
        require getenv('REVOLT_DIR') . '/src/' . strtr(substr($class, strlen('Revolt\\')), '\\', '/') . '.php';
    }
});
