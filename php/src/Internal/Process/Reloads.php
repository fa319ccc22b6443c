<?php

declare(strict_types=1);

namespace phasync\Internal\Process;

use Closure;
use phasync\ProcessException;

/**
 * Replaces all of a supervisor's workers. At a reload the old ones drain; at a renewal they finish in their own time.
 *
 * @internal
 */
final class Reloads
{
    public bool $reloadWanted = false;
    public bool $renewalWanted = false;

    /** @var list<Worker> those that the last renewal has replaced */
    private array $renewed = [];
    private int $codeReadSince;

    /**
     * @param Closure(): array<int, Worker> $places
     * @param Closure(int, Closure(Worker): void): void $replace puts a new worker in a place, and dismisses the old one
     * @param Closure(Closure(): bool): void $until waits for a condition
     */
    public function __construct(
        private readonly Supervision $supervision,
        private readonly Closure $places,
        private readonly Closure $replace,
        private readonly Closure $until,
    ) {
        $this->codeReadSince = time();
    }

    public function run(): never
    {
        while (true) {
            ($this->until)(fn(): bool => $this->reloadWanted || $this->renewalWanted && $this->hasRenewalEnded());
            $isReload = $this->reloadWanted;
            $this->reloadWanted = $this->renewalWanted = false;
            if ($isReload) {
                ($this->supervision->onReload)();
            }
            $this->forgetOldCode();
            try {
                $this->replaceAll($isReload ? static fn(Worker $old) => $old->stop() : $this->retire(...));
            } catch (ProcessException $error) {
                ($this->supervision->log)(
                    "the reload is given up, and the present workers go on. {$error->getMessage()}",
                    [],
                );
            }
        }
    }

    private function hasRenewalEnded(): bool
    {
        $this->renewed = array_values(array_filter($this->renewed, static fn(Worker $old): bool => !$old->ended));
        return $this->renewed === [];
    }

    private function retire(Worker $old): void
    {
        $this->renewed[] = $old;
        $old->retire();
    }

    /** @param Closure(Worker): void $dismiss */
    private function replaceAll(Closure $dismiss): void
    {
        ($this->supervision->onReplacing)();
        $before = ($this->places)();
        try {
            foreach (array_keys($before) as $index) {
                ($this->replace)($index, $dismiss);
            }
        } catch (ProcessException $error) {
            if (($this->places)() === $before) {
                ($this->supervision->onNoneReplaced)();
            }
            throw $error;
        }
    }

    /** OPcache looks at a file again only in a later request, and the supervisor's request never ends. */
    private function forgetOldCode(): void
    {
        clearstatcache(true);
        [$since, $this->codeReadSince] = [$this->codeReadSince - 1, time()];
        if (\function_exists('opcache_get_status') && \ini_get('opcache.restrict_api') === '') {
            /** @var array{scripts?: array<string, mixed>}|false $status */
            $status = opcache_get_status();
            foreach (array_keys($status['scripts'] ?? []) as $path) {
                // It compares times in whole seconds, and so misses a change in the second of the one before.
                opcache_invalidate($path, force: is_file($path) && (int) filectime($path) >= $since);
            }
        }
    }
}
