<?php

declare(strict_types=1);

namespace phasync\Bridge\Laravel;

use Illuminate\Foundation\Application;
use phasync\Bridge\Boot;

/**
 * The kernel's bootstrapper in a kept realm. It comes after the request is captured, as those that it stands for do.
 *
 * @internal
 */
final class Resume
{
    /** @var array{int, object, list<string>} the step to take, the kernel, and its own bootstrappers */
    public static array $boot;

    public function bootstrap(Application $app): void
    {
        [$step, $kernel, $bootstrappers] = self::$boot;
        (fn(): array => $this->bootstrappers = $bootstrappers)->call($kernel);
        Boot::take($step);
        if ($app->resolved('url')) {
            $app->make('url')->setRequest($app->make('request'));
        }
    }
}
