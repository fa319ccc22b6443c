<?php

declare(strict_types=1);

namespace phasync\Http\Internal\Pages\Kept;

use phasync\Bridge\Boot;
use phasync\Bridge\Frameworks;
use phasync\Bridge\Loaders;
use phasync\Bridge\Plan;
use phasync\Http\Internal\Pages\Body;
use phasync\Http\Internal\Pages\Monitor;
use phasync\Http\Internal\Pages\NoClient;
use phasync\Http\Internal\Pages\Page;
use phasync\Http\Internal\Pages\ServerClient;
use phasync\Http\Internal\Pages\Settings;
use phasync\Http\Request;
use phasync\Http\Response;

use function phasync\ext\realm_discard;
use function phasync\ext\realm_outcome;

/**
 * The kept realms of one front controller. It lends one to each request, or else lets that have a fresh realm.
 *
 * @internal
 */
final class Realms
{
    private const MAX_REALMS = 256;
    private const MAX_IDLE_SECONDS = 60;
    /** A realm that is given up costs as much as this many requests save. */
    private const COST_OF_LOSS = 8;
    private const MAX_DEBT = 64;
    private const PAUSE_SECONDS = 30;
    /** A first boot can do what later ones do not: it logs what PHP says as it compiles. So a refusal is tried again. */
    private const FIRST_RETRY_SECONDS = 10;
    private const RETRY_SECONDS = 600;

    /** @var array<string, string> for each front controller, the last that the log has said of it */
    public static array $states = [];

    /** @var array<int, int> when each was given back, the latest last */
    private array $idle = [];
    private int $lent = 0;
    private Dependencies $files;
    private ?Plan $plan = null;
    /** The point at which the boot is frozen, and what stands in the way of the one before. */
    private int $point = 0;
    private ?string $obstacle = null;
    /** @var array<string, string> the variables that the boot reads, and those of them that it has had */
    private array $names = [];
    /** @var array<string, string> */
    private array $variables = [];
    private bool $isBooting = false;
    private bool $isAheadOfCache = false;
    private int $debt = 0;
    private ?int $retriesAt = null;
    private int $pausedUntil = 0;
    /** @var array<string, true> */
    private array $said = [];

    public function __construct(
        private readonly string $script,
    ) {
        $this->files = new Dependencies();
        $this->startOver();
    }

    /** @param array<string, string> $server */
    public function run(Request $request, array $server, Body $body): ?Response
    {
        $unfit = $this->plan?->unfit;
        $isUnfit = $unfit !== null && str_contains($server['REDIRECT_QUERY_STRING'] ?? $request->query, $unfit);
        $realm = $isUnfit ? 0 : $this->lend($server);
        $page = new Page($request, new ServerClient($request), $realm);
        if ($realm === 0) {
            return $page->run($this->script, $server, $body);
        }
        // A framework flushes its reply. A realm in which the library has made no object ends without a search for cycles.
        $request->exchange();
        $files = $this->files;
        $this->lent++;
        try {
            return $page->run($this->script, $server, $body);
        } finally {
            $this->lent--;
            $this->takeBack($realm, $files);
        }
    }

    /** Those that are lent go when they come back. */
    public function close(): void
    {
        [$idle, $this->idle, $this->files] = [$this->idle, [], new Dependencies()];
        unset(self::$states[$this->script]);
        array_map(realm_discard(...), array_keys($idle));
    }

    private function startOver(): void
    {
        $this->isAheadOfCache = $this->isAheadOfCache || $this->files->isAheadOfCache;
        $this->close();
        [$this->point, $this->obstacle, $this->names, $this->variables, $this->pausedUntil] = [0, null, [], [], 0];
        $this->files->add([(string) realpath($this->script), $this->script], [['realpath', $this->script]]);
        $plan = is_readable($this->script) ? Frameworks::recognise($this->script) : null;
        $reason = match (true) {
            !$plan instanceof Plan => null,
            $this->isAheadOfCache => 'a script has changed, and opcache.validate_timestamps is off. Reload the server',
            Settings::hasSectionForHost() => 'php.ini has a [HOST=] section, which the boot would miss',
            default => null,
        };
        $plan = $plan instanceof Plan && $reason !== null ? "{$plan->name} boots for each request: {$reason}" : $plan;
        $this->plan = $plan instanceof Plan ? $plan : null;
        if (\is_string($plan)) {
            $this->say($plan);
        }
    }

    /** @param array<string, string> $server */
    private function lend(array $server): int
    {
        if ($this->files->haveChanged()) {
            $this->retriesAt = null;
            $this->startOver();
        } elseif ($this->obstacle !== null && time() >= ($this->retriesAt ??= time() + self::FIRST_RETRY_SECONDS)) {
            $this->retriesAt = time() + self::RETRY_SECONDS;
            $this->startOver();
        }
        if ($this->plan === null || array_intersect_key($server, $this->names) !== $this->variables) {
            return 0;
        }
        while ($this->idle === [] && $this->plan !== null && $this->mayBoot($this->plan)) {
            $this->boot($this->plan, $server);
        }
        $realm = array_key_last($this->idle) ?? 0;
        unset($this->idle[$realm]);
        return $realm;
    }

    private function mayBoot(Plan $plan): bool
    {
        return (
            $this->point < $plan->points
            && !$this->isBooting
            && $this->lent < self::MAX_REALMS
            && time() >= max($this->pausedUntil, $this->files->settlesAt)
        );
    }

    /** @param array<string, string> $server */
    private function boot(Plan $plan, array $server): void
    {
        [$files, $point, $request] = [$this->files, $this->point, new Request()];
        $result = ['its boot exits, or fails', [], [], []];
        $report = static function (mixed ...$found) use (&$result): void {
            $result = $found;
        };
        $page = new Page($request, new NoClient());
        $boot = static fn() => Boot::run($plan->class, $plan->files, $point, BuiltIns::save(...), $report);
        $this->isBooting = true;
        try {
            $page->run($boot, $server, Body::of($request), \dirname($this->script));
        } catch (\Throwable $error) {
            realm_discard($page->realm);
            throw $error;
        } finally {
            $this->isBooting = false;
        }
        /** @var array{?string, list<string>, list<array{string, string}>, list<string>} $result */
        [$obstacle, $scripts, $tests, $names] = $result;
        $files->add($scripts, $tests);
        if ($files !== $this->files) {
            realm_discard($page->realm);
        } elseif ($obstacle === null) {
            $this->names += array_combine($names, $names);
            $this->variables = array_intersect_key($server, $this->names);
            $this->takeBack($page->realm, $files);
            $this->say(
                $point === 0
                    ? "{$plan->name} keeps its boot"
                    : "{$plan->name} keeps a part of its boot: {$this->obstacle}",
            );
        } else {
            realm_discard($page->realm);
            $this->obstacle = $obstacle;
            if (++$this->point === $plan->points) {
                $this->say("{$plan->name} boots for each request: {$obstacle}");
            }
        }
    }

    private function takeBack(int $realm, Dependencies $files): void
    {
        /** @var list<string>|string $outcome */
        $outcome = realm_outcome($realm);
        // An enum that has stayed, or a constant that an earlier request has computed, may not be what the next means.
        if ($outcome === Loaders::CHANGED && $files === $this->files) {
            $this->close();
            [$this->files, $this->point, $this->obstacle] = [clone $files, \PHP_INT_MAX, null];
            $this->say("{$this->plan?->name} boots for each request: {$outcome}");
            return;
        }
        if (\is_string($outcome)) {
            $this->debt += self::COST_OF_LOSS;
            if ($this->debt > self::MAX_DEBT) {
                [$this->debt, $this->pausedUntil] = [self::MAX_DEBT, time() + self::PAUSE_SECONDS];
            }
            if ($outcome !== '') {
                $this->say("{$this->plan?->name} boots again after some requests: {$outcome}");
            }
            return;
        }
        if ($outcome !== []) {
            $files->add($outcome);
        }
        [$now, $oldest, $this->debt] = [time(), array_key_first($this->idle), max(0, $this->debt - 1)];
        if ($files !== $this->files || $outcome !== [] && $now < $files->settlesAt) {
            realm_discard($realm);
            return;
        }
        if ($oldest !== null && $now > ($this->idle[$oldest] + self::MAX_IDLE_SECONDS)) {
            unset($this->idle[$oldest]);
            realm_discard($oldest);
        }
        $this->idle[$realm] = $now;
    }

    private function say(string $message): void
    {
        self::$states[$this->script] = $message = "{$this->script}: {$message}";
        if (!\array_key_exists($message, $this->said) && \count($this->said) < 100) {
            $this->said[$message] = true;
            Monitor::log($message, null);
        }
    }
}
