<?php

declare(strict_types=1);

namespace phasync\Http\Symfony;

use Closure;
use phasync\Console\Command;
use phasync\Http\Handler;
use Symfony\Component\HttpKernel\HttpKernelInterface;
use Symfony\Component\HttpKernel\KernelInterface;
use Symfony\Component\HttpKernel\TerminableInterface;
use Symfony\Component\Runtime\ResolverInterface;
use Symfony\Component\Runtime\Runner\ClosureRunner;
use Symfony\Component\Runtime\RunnerInterface;

/** Serves the kernel of a front controller that is run on the command line, and keeps it booted. */
final class Runtime extends \Symfony\Component\Runtime\SymfonyRuntime
{
    private ?ResolverInterface $front = null;

    public function getResolver(callable $callable, ?\ReflectionFunction $reflector = null): ResolverInterface
    {
        $resolver = parent::getResolver($callable, $reflector);
        $this->front ??= $resolver;
        return $resolver;
    }

    public function getRunner(?object $application): RunnerInterface
    {
        if (!$application instanceof HttpKernelInterface || \PHP_SAPI !== 'cli') {
            return parent::getRunner($application);
        }
        return new ClosureRunner(function (): int {
            $words = $_SERVER['argv'];
            $root = \dirname((string) realpath($words[0]));
            return Command::serveHandler(\array_slice($words, 1), fn(): Closure => Handler::files(
                $root,
                Handler::booted($this->boot(...)),
            ));
        });
    }

    private function boot(): Closure
    {
        /** @var array{Closure, list<mixed>} $call */
        $call = $this->front?->resolve();
        /** @var HttpKernelInterface $kernel */
        $kernel = $call[0](...$call[1]);
        if ($kernel instanceof KernelInterface) {
            $kernel->boot();
        }
        return static function () use ($kernel): void {
            $request = \Symfony\Component\HttpFoundation\Request::createFromGlobals();
            $response = $kernel->handle($request)->send();
            if ($kernel instanceof TerminableInterface) {
                $kernel->terminate($request, $response);
            }
        };
    }
}
