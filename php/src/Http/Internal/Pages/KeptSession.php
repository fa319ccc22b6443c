<?php

declare(strict_types=1);

namespace phasync\Http\Internal\Pages;

use Closure;

use function phasync\ext\session_handler;

/**
 * Carries the session's settings and handler from one request of a booted application to its next. A framework sets
 * them once, when it first makes its storage, and they would end with that request.
 *
 * @internal
 * @mago-expect lint:no-ini-set
 */
final class KeptSession
{
    /** @var array<string, string> */
    private array $settings = [];
    private ?\SessionHandlerInterface $handler = null;

    /** @param list<string> $names */
    private function __construct(
        private readonly array $names,
    ) {}

    public static function around(Closure $page): Closure
    {
        if (!\extension_loaded('session')) {
            return $page;
        }
        $kept = new self(array_map(strval(...), array_keys((array) ini_get_all('session', false))));
        return static function () use ($page, $kept): void {
            $kept->restore();
            $page();
            $kept->save();
        };
    }

    private function save(): void
    {
        foreach ($this->names as $name) {
            $this->settings[$name] = (string) ini_get($name);
        }
        $this->handler = session_handler();
    }

    private function restore(): void
    {
        if (session_status() !== PHP_SESSION_NONE) {
            return;
        }
        foreach ($this->settings as $name => $value) {
            if ($value !== (string) ini_get($name) && ($name !== 'session.save_handler' || $value !== 'user')) {
                ini_set($name, $value);
            }
        }
        if ($this->handler !== null) {
            session_set_save_handler($this->handler, false);
        }
    }
}
