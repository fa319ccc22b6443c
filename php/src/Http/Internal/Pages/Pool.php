<?php

declare(strict_types=1);

namespace phasync\Http\Internal\Pages;

use phasync\Http\Request;
use phasync\Http\Response;
use phasync\Semaphore;

use function phasync\ext\unshareable_extensions;

/**
 * A worker's processes. Each runs one request at a time, and ends by itself when it is idle.
 *
 * @internal
 */
final class Pool
{
    /** Profilers and agents that have globals, but also hook the engine for the length of a request. */
    private const WHOLE_REQUEST =
        'apm appdynamics_agent blackfire datadog-profiling ddappsec ddtrace elastic_apm excimer instana memprof newrelic '
            . 'oneagentloader opentelemetry pcov pinba runkit7 scoutapm skywalking_agent spx tideways tideways_xhprof '
            . 'uopz xhprof';

    /** OPcache then marks classes as lasting, but loads them into the arena of one realm, which ends. */
    private const FILE_CACHE_ONLY = 'opcache.file_cache_only';

    /** How often a request goes to a new process, if that ends before it has been sent. */
    private const MAX_TRIES = 3;

    /** @var list<PoolProcess> the last is used first, so that those which are not needed come to their end */
    private array $idle = [];
    private ?Semaphore $places = null;
    private readonly bool $hasBreakpoints;

    private function __construct()
    {
        $this->hasBreakpoints = \in_array('debug', self::xdebugModes(), true);
        $_ = class_exists(PoolProcess::class);
    }

    /** Returns null if pages are to run in the worker. Without an isolation, the loaded extensions decide. */
    public static function of(?string $isolation): ?self
    {
        $isWanted = match ($isolation) {
            'isolate' => self::hasOnlyFileCache()
                ? throw new \ValueError('With ' . self::FILE_CACHE_ONLY . ', pages need the isolation process')
                : false,
            'process' => true,
            null => self::isNeeded(),
            default => throw new \ValueError("The isolation is isolate or process, not \"{$isolation}\""),
        };
        return $isWanted ? new self() : null;
    }

    /** @param array<string, string> $server what `$_SERVER` has beside what the request says */
    public function run(Request $request, array $server, Body $body): ?Response
    {
        $master = PoolMaster::$present ?? throw new \LogicException('A pool of processes needs a running Server');
        if ($this->hasBreakpoints) {
            $request->exchange()->server->removeTimeout($request->exchange()->id);
        }
        $message = PoolProcess::message($request, $server, $body);
        $this->places ??= new Semaphore($master->maxProcesses);
        return $this->places->with(function () use ($master, $request, $message): ?Response {
            $process = $this->hand($master, $message);
            $response = $process->relay($request);
            if ($process->isIdle) {
                $this->idle[] = $process;
            }
            return $response;
        });
    }

    private function hand(PoolMaster $master, string $message): PoolProcess
    {
        while (($process = array_pop($this->idle)) !== null) {
            if ($process->send($message)) {
                return $process;
            }
        }
        $tries = 0;
        do {
            $process = new PoolProcess($master->connect());
        } while (!$process->send($message) && ++$tries < self::MAX_TRIES);
        return $process;
    }

    private static function isNeeded(): bool
    {
        // APCu declares no globals, but all that it does for a request is to forget the time.
        $passed = self::xdebugModes() === [] ? ['apcu', 'xdebug'] : ['apcu'];
        /** @var array<string> $known */
        $known = array_uintersect(get_loaded_extensions(), explode(' ', self::WHOLE_REQUEST), strcasecmp(...));
        $names = self::hasOnlyFileCache() ? [self::FILE_CACHE_ONLY] : [];
        foreach ([...$known, ...unshareable_extensions()] as $name) {
            if (!\in_array(strtolower($name), $passed, true)) {
                [$names[], $passed[]] = [$name, strtolower($name)];
            }
        }
        if ($names !== []) {
            PoolMaster::$present?->announce(
                'Pages run in a pool of processes, since '
                . implode(' and ', $names)
                . ' cannot serve several requests in one'
                . (
                    \in_array('debug', self::xdebugModes(), true)
                        ? '. With xdebug.mode=debug, they have no --timeout'
                        : ''
                ),
            );
        }
        return $names !== [];
    }

    private static function hasOnlyFileCache(): bool
    {
        $isOn = static fn(string $name): bool => filter_var(ini_get($name), FILTER_VALIDATE_BOOL);
        return $isOn(self::FILE_CACHE_ONLY) && $isOn('opcache.enable') && $isOn('opcache.enable_cli');
    }

    /** @return list<string> */
    private static function xdebugModes(): array
    {
        if (!\extension_loaded('xdebug')) {
            return [];
        }
        $variable = (string) getenv('XDEBUG_MODE');
        $modes = explode(',', $variable === '' ? (string) ini_get('xdebug.mode') : $variable);
        return array_values(array_diff(array_map(trim(...), $modes), ['', 'off']));
    }
}
