<?php

declare(strict_types=1);

namespace phasync\Bridge\Laravel;

use Closure;
use Illuminate\Contracts\Http\Kernel as KernelContract;
use Illuminate\Foundation\Application;
use Illuminate\Foundation\Bootstrap\BootProviders;
use Illuminate\Foundation\Http\Kernel;
use Illuminate\Routing\RouteCollection;
use Illuminate\Support\Facades\Facade;
use phasync\Bridge\Framework;
use phasync\Bridge\Plan;
use phasync\Bridge\Watch;

/**
 * Laravel 8 to 12, up to where its kernel has booted the providers or, at point 1, has only registered them.
 *
 * @internal
 */
final class Laravel implements Framework
{
    /** Each index.php that Laravel has shipped, without spaces and comments. */
    private const FRONT = <<<'PATTERN'
        ~^(?:useIlluminate\\(?:Contracts\\Http\\Kernel|Http\\Request|Foundation\\Application);)*
        (?:define\('LARAVEL_START',microtime\(true\)\);)?
        (?:if\(file_exists\((?:\$maintenance=)?(?<down>__DIR__\.'/\.\./storage/framework/maintenance\.php')\)\)
            \{require(?:\$maintenance|\k<down>);\})?
        require(?:_once)?__DIR__\.'(?<loader>[^']+)';
        (?<handle>\$app=|\(|\$kernel=\()require(?:_once)?__DIR__\.'(?<app>[^']+)'
        (?:(?:;\$app|\))->handleRequest\((?&capture)\);
            |(?:;\$kernel=\$app|\))->make\((?:Illuminate\\Contracts\\Http\\)?Kernel::class\);
            \$response=(?:tap\()?\$kernel->handle\(\$request=(?&capture)\)\)?(?:->send\(\);|;\$response->send\(\);)
            \$kernel->terminate\(\$request,\$response\);)$
        (?(DEFINE)(?<capture>(?:Illuminate\\Http\\)?Request::capture\(\)))~xD
        PATTERN;

    public const START = 'LARAVEL_START';

    /** Their files choose between two declarations by what else is installed, so a request could not keep them. */
    private const WARMED = [
        'Carbon\Carbon',
        'Carbon\CarbonImmutable',
        'Carbon\CarbonPeriod',
        'Carbon\Translator',
        'Carbon\MessageFormatter\MessageFormatterMapper',
        'Symfony\Component\HttpFoundation\Response',
        'Symfony\Component\HttpFoundation\Session\Session',
    ];

    #[\Override]
    public static function plan(string $words, string $public): Plan|string|null
    {
        $found = [];
        if (preg_match(self::FRONT, $words, $found) === 1) {
            return new Plan('Laravel', self::class, [$public . $found['loader'], $public . $found['app']], 2, '--env');
        }
        return str_contains($words, '/bootstrap/app.php') && str_contains($words, 'Request::capture()')
            ? "Laravel boots for each request: {$public}/index.php is not as Laravel ships it"
            : null;
    }

    #[\Override]
    public function loaders(): array
    {
        return ['Illuminate\Foundation\AliasLoader' => [], 'Swift' => []];
    }

    #[\Override]
    public function isGenerated(string $file, array $frames): bool
    {
        return false;
    }

    #[\Override]
    public function boot(Watch $watch, array $files, int $point): void
    {
        $watch->excused = [
            // It looks there for --env. A request that has that gets a fresh realm.
            'argv' => Application::class,
            // For the id of a dump's element, which need only be the one on its page.
            'mt_rand()' => 'Symfony\Component\VarDumper\Dumper\HtmlDumper',
        ];
        $watch->include($files[0]);
        /** @var mixed $app */
        $app = $watch->include($files[1]);
        /** @var mixed $kernel */
        $kernel = $app instanceof Application ? $app->make(KernelContract::class) : null;
        if (!$app instanceof Application || !$kernel instanceof Kernel || !self::isStock($app, $kernel)) {
            Watch::refuse('has a kernel of its own kind');
        }
        /** @var list<string> $all */
        $all = self::inside($kernel, fn(): mixed => $this->bootstrappers);
        $rest = $point === 0 ? [] : \array_slice($all, (int) array_search(BootProviders::class, $all, true));
        $request = \WeakReference::create($app->instance('request', AbsentRequest::make()));
        $app->bootstrapWith(array_values(array_diff($all, $rest)));
        self::warm($app);
        $app->forgetInstance('request');
        Facade::clearResolvedInstance('request');
        if ($app->resolved('url')) {
            $app->make('url')->setRequest(AbsentRequest::make());
        }
        gc_collect_cycles();
        if ($request->get() !== null) {
            Watch::refuse('keeps the request');
        }
        Resume::$boot = [$watch->endStep(), $kernel, $all];
        self::inside($app, fn(): bool => $this->hasBeenBootstrapped = false);
        self::inside($kernel, fn(): array => $this->bootstrappers = [Resume::class, ...$rest]);
    }

    /** Runs a closure as a method of that object. */
    private static function inside(object $object, Closure $action): mixed
    {
        return $action->call($object);
    }

    private static function isStock(Application $app, Kernel $kernel): bool
    {
        foreach (['handle', 'sendRequestThroughRouter', 'bootstrap', 'bootstrappers'] as $method) {
            if ((new \ReflectionMethod($kernel, $method))->class !== Kernel::class) {
                return false;
            }
        }
        return !$app->hasBeenBootstrapped() && !$app->bound('request') && $app->isShared(KernelContract::class);
    }

    /**
     * Only what follows from the code alone.
     *
     * @mago-expect lint:prefer-first-class-callable
     */
    private static function warm(Application $app): void
    {
        array_map(class_exists(...), [...self::WARMED, Resume::class]);
        $routes = $app->make('router')->getRoutes();
        foreach ($routes instanceof RouteCollection ? $routes->getRoutes() : [] as $route) {
            self::inside($route, fn(): mixed => $this->compileRoute());
        }
    }
}
