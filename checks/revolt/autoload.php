<?php

declare(strict_types=1);

// Loads the library, and Revolt with its tests from the checkout in REVOLT_DIR.

require_once __DIR__ . '/../../php/autoload.php';

spl_autoload_register(static function (string $class): void {
    foreach (['Revolt\\' => 'src', 'Revolt\\EventLoop\\' => 'test'] as $prefix => $folder) {
        $file = getenv('REVOLT_DIR') . "/{$folder}/" . strtr(substr($class, strlen($prefix)), '\\', '/') . '.php';
        if (str_starts_with($class, $prefix) && is_file($file)) {
            require_once $file;
        }
    }
});
