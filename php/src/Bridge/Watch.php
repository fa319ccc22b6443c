<?php

declare(strict_types=1);

namespace phasync\Bridge;

use Closure;

use function phasync\ext\boot_require;
use function phasync\ext\boot_watch;

/**
 * Sees all that a boot does. It notes what that depends on, and ends it before anything that a request could tell.
 *
 * @internal
 * @mago-expect lint:no-global
 */
final class Watch
{
    private const OF_REQUEST = ['_GET', '_POST', '_COOKIE', '_FILES', '_REQUEST', '_SERVER'];
    /** It passes `$_SERVER` to a function that takes an ArrayAccess as it does an array. */
    private const READS_ENVIRONMENT = '/Repository/Adapter/ServerConstAdapter.php';

    public static ?self $current = null;

    /** @var array<string, string> variables of the request and functions, each with the one class that may use it */
    public array $excused = [];
    private Step $step;
    /** @var list<Step> */
    private array $steps = [];
    private bool $isPaused = false;
    private bool $hasEnded = false;
    /** @var array<array-key, mixed> as they were when the step began */
    private array $globals = [];
    /** @var array<string, array{string, string}> */
    private array $files = [];
    /** @var array<string, string> */
    private array $variables = ['PHP_VALUE' => 'PHP_VALUE'];

    public function __construct(
        private readonly Closure $report,
    ) {
        $this->step = new Step();
    }

    /** @param string $what the boot does */
    public static function refuse(string $what): never
    {
        $watch = self::$current ?? throw new \LogicException(
            "The application has kept a part of its boot that {$what}",
        );
        $watch->isPaused = true;
        $places = [];
        foreach (Frames::last(0) as $frame) {
            if (!str_starts_with($frame['file'] ?? __DIR__, \dirname(__DIR__, 2) . '/')) {
                $places[] = ($frame['file'] ?? '') . ':' . ($frame['line'] ?? 0);
            }
        }
        // The line to change is the application's, if it has one there.
        $own = array_values((array) preg_grep(
            '~/vendor/|^/usr/share/|/public/index\.php~',
            $places,
            \PREG_GREP_INVERT,
        ));
        $place = $own[0] ?? $places[0] ?? null;
        $watch->end("its boot {$what}" . ($place === null ? '' : ", in {$place}"));
        $watch->isPaused = false;
        exit();
    }

    public function start(string $constant): void
    {
        self::$current = $this;
        foreach (['auto_prepend_file', 'auto_append_file', 'session.auto_start'] as $setting) {
            if (!\in_array(ini_get($setting), [false, '', '0'], true)) {
                self::refuse("would miss the setting {$setting}");
            }
        }
        $this->note('read', (string) ini_get('user_ini.filename'));
        foreach (self::OF_REQUEST as $name) {
            /** @var array<array-key, mixed> $values */
            $values = $GLOBALS[$name];
            $GLOBALS[$name] = new Superglobal(
                $name,
                $values,
                $this->readVariable(...),
                $this->writeVariable(...),
                self::refuse(...),
            );
        }
        $this->globals = $GLOBALS;
        ob_start();
        boot_watch($this->judge(...), self::READS_ENVIRONMENT, $constant);
    }

    /** Includes a file for the front controller, as a step of its own. */
    public function include(string $file): mixed
    {
        $this->note('realpath', $file);
        $path = $this->unwatched(static fn(): string|false => realpath($file));
        $this->step->file = $path === false ? self::refuse("finds no {$file}") : $path;
        /** @var mixed $result */
        $result = $this->step->result = boot_require($this->step->file);
        $this->endStep();
        return $result;
    }

    /** Gives its number. */
    public function endStep(): int
    {
        $now = $GLOBALS;
        foreach (array_keys($now + $this->globals) as $name) {
            if (!\array_key_exists($name, $now) || \ReflectionReference::fromArrayElement($now, $name) !== null) {
                self::refuse("unsets the global \${$name}, or keeps a reference to it");
            }
            if (!\array_key_exists($name, $this->globals) || $now[$name] !== $this->globals[$name]) {
                $this->step->globals[$name] = $now[$name];
            }
        }
        $this->step->loaders = spl_autoload_functions();
        [$this->steps[], $this->step, $this->globals] = [$this->step, new Step(), $now];
        return \count($this->steps) - 1;
    }

    /** @return list<Step> */
    public function stop(): array
    {
        if ($this->unwatched(ob_get_length(...)) !== 0) {
            self::refuse('writes output');
        }
        $standIns = array_map(static fn(string $name): \WeakReference => \WeakReference::create(
            (object) $GLOBALS[$name],
        ), self::OF_REQUEST);
        foreach (self::OF_REQUEST as $name) {
            $GLOBALS[$name] = [];
        }
        $this->globals = [];
        gc_collect_cycles();
        if (array_filter($standIns, static fn(\WeakReference $one): bool => $one->get() !== null) !== []) {
            self::refuse('keeps a copy of a superglobal');
        }
        self::$current = null;
        return $this->steps;
    }

    public function end(?string $obstacle): void
    {
        if (!$this->hasEnded) {
            $this->hasEnded = true;
            $included = $this->unwatched(get_included_files(...));
            ($this->report)($obstacle, $included, array_values($this->files), array_values($this->variables));
        }
    }

    /**
     * @template T
     * @param Closure(): T $action
     * @return T
     */
    public function unwatched(Closure $action): mixed
    {
        [$wasPaused, $this->isPaused] = [$this->isPaused, true];
        $result = $action();
        $this->isPaused = $wasPaused;
        return $result;
    }

    private function writeVariable(string $name, mixed $value): void
    {
        $this->step->server[$name] = $value;
    }

    private function readVariable(string $name): void
    {
        if (preg_match(Calls::OF_REQUEST, $name) === 1 && !$this->isExcused($name)) {
            self::refuse("reads the request's {$name}");
        }
        $this->variables[$name] = $name;
    }

    private function isExcused(string $name): bool
    {
        $frames = $this->unwatched(static fn(): array => Frames::last(10));
        $readers = preg_grep('~^phasync\\\\~', array_column($frames, 'class'), \PREG_GREP_INVERT);
        return (array_values((array) $readers)[0] ?? null) === ($this->excused[$name] ?? '');
    }

    /** @param list<mixed> $arguments */
    private function judge(string $class, string $name, ?object $object, array $arguments): bool
    {
        if ($this->isPaused) {
            return true;
        }
        /** @var mixed $first */
        $first = $arguments[0] ?? null;
        $isReading = $name === 'fopen' && \in_array($arguments[1] ?? '', ['r', 'rb'], true);
        match (true) {
            $this->hasEnded => self::refuse('goes on'),
            $object instanceof \SplFileInfo && !$object instanceof \SplFileObject => $this->judgePath(
                $object,
                $name,
                $first,
            ),
            $class !== '' => self::refuse("calls {$class}::{$name}()"),
            Calls::has(Calls::HARMLESS, $name), $name === 'fopen' && $first === 'php://output' => null,
            Calls::has(Calls::SETTERS, $name) => $this->repeat($name, $arguments),
            Calls::has(Calls::TESTS, $name) => $this->note($name, $first),
            Calls::has(Calls::READS, $name), $isReading => $this->note('read', $first),
            $name === 'glob' && \in_array($arguments[1] ?? 0, [0, \GLOB_ONLYDIR], true) => $this->note('glob', $first),
            $name === 'getenv' && \is_string($first) => $this->readVariable($first),
            str_starts_with($name, 'phasync') => self::refuse('reads the request'),
            $this->isExcused("{$name}()") => null,
            default => self::refuse("calls {$name}()"),
        };
        return $name !== 'register_shutdown_function';
    }

    private function judgePath(\SplFileInfo $file, string $method, mixed $first): void
    {
        match (true) {
            $method === '__construct' && $file instanceof \GlobIterator => self::refuse('makes a GlobIterator'),
            $method === '__construct' && $file instanceof \DirectoryIterator => $this->note('read', $first),
            Calls::has(Calls::OF_PATHS, $method) => null,
            \array_key_exists($method, Calls::OF_FILES) => $this->note(Calls::OF_FILES[$method], $file->getPathname()),
            default => self::refuse("calls SplFileInfo::{$method}()"),
        };
    }

    private function note(string $test, mixed $path): void
    {
        $path = \is_string($path) || $path instanceof \SplFileInfo
            ? (string) $path
            : self::refuse('names a file by no string');
        if (preg_match('~^\w+://|^/(dev|proc|sys)/|\0~', $path) === 1) {
            self::refuse("reads {$path}");
        }
        if ($path !== '') {
            $path = str_starts_with($path, '/') ? $path : (string) $this->unwatched(getcwd(...)) . "/{$path}";
            $this->files["{$test} {$path}"] = [$test, $path];
        }
    }

    /**
     * @param list<mixed> $arguments
     * @mago-expect lint:no-error-control-operator
     */
    private function repeat(string $name, array $arguments): void
    {
        if ($arguments === [] && !str_starts_with($name, 'restore_') && $name !== 'spl_autoload_register') {
            return;
        }
        /** @var callable-string $name */
        $call = $name === 'error_reporting'
            ? static fn(): mixed => call_user_func_array($name, $arguments)
            : static fn(): mixed => @call_user_func_array($name, $arguments);
        // A callback may be a private method of the caller's class.
        $scope = Frames::last(4)[3]['class'] ?? null;
        $isUsers = $scope !== null && (new \ReflectionClass($scope))->isUserDefined();
        $this->step->calls[] = $isUsers ? Closure::bind($call, null, $scope) ?? $call : $call;
    }
}
