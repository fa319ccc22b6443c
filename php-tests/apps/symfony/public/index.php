<?php

declare(strict_types=1);

require dirname(__DIR__) . '/vendor/autoload.php';

// The steps of the file that symfony/runtime generates.
$runtime = new ($_SERVER['APP_RUNTIME'] ?? Symfony\Component\Runtime\SymfonyRuntime::class)(['env' => 'prod', 'debug' => false]);
[$make, $arguments] = $runtime->getResolver(static fn(array $context) => new App\Kernel($context['APP_ENV'], false))->resolve();

exit($runtime->getRunner($make(...$arguments))->run());
