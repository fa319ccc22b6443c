<?php

declare(strict_types=1);

namespace phasync\Console;

use phasync\Http\Internal\Text;

/**
 * Whom `--user` names. The supervisor stays root, and each worker becomes this user once it has opened its files.
 *
 * @internal
 */
final class User
{
    public readonly int $id;
    public readonly int $group;
    private readonly ?string $name;
    private readonly ?string $home;

    /** @param string $text NAME or NAME:GROUP, each of which may be a number */
    public function __construct(
        private readonly string $text,
    ) {
        if (!\function_exists('posix_setuid')) {
            throw new \RuntimeException("--user needs PHP's posix extension");
        }
        [$name, $group] = array_map(trim(...), Text::split($text, ':'));
        $isNumber = static fn(string $word): bool => preg_match('/^\d{1,9}$/D', $word) === 1;
        $user = $isNumber($name) ? posix_getpwuid((int) $name) : posix_getpwnam($name);
        if ($user === false && !$isNumber($name)) {
            throw new \ValueError("--user takes NAME or NAME:GROUP, and there is no user \"{$name}\"");
        }
        // A container may run as a number that has no name.
        [$this->id, $usual, $this->name, $this->home] = $user === false
            ? [(int) $name, (int) $name, null, null]
            : [$user['uid'], $user['gid'], $user['name'], $user['dir']];
        $named = $group === '' || $isNumber($group) ? false : posix_getgrnam($group);
        $this->group = match (true) {
            $group === '' => $usual,
            $isNumber($group) => (int) $group,
            $named !== false => (int) $named['gid'],
            default => throw new \ValueError("--user takes NAME or NAME:GROUP, and there is no group \"{$group}\""),
        };
        if (!self::isRoot() && [$this->id, $this->group] !== [posix_geteuid(), posix_getegid()]) {
            throw new \RuntimeException("Only root can become {$text}. Start the command as root, or leave out --user");
        }
    }

    public static function isRoot(): bool
    {
        return \function_exists('posix_geteuid') ? posix_geteuid() === 0 : @fileowner('/proc/self/') === 0;
    }

    /** Makes a log's file if it has been rotated, so that the workers can open it. */
    public function prepareLog(?string $path): void
    {
        $isFile = $path !== null && $path !== '-' && !str_starts_with($path, '/dev/');
        if ($isFile && !is_link($path) && @touch($path) && is_file($path)) {
            @lchown($path, $this->id);
        }
    }

    /** There is no way back. */
    public function become(): void
    {
        if (!self::isRoot()) {
            return;
        }
        // initgroups() also drops root's own groups. No user has the empty name.
        if (
            !posix_initgroups($this->name ?? '', $this->group)
            || !posix_setgid($this->group)
            || !posix_setuid($this->id)
        ) {
            throw new \RuntimeException("Cannot become {$this->text}: " . posix_strerror(posix_get_last_error()));
        }
        foreach (['USER' => $this->name, 'LOGNAME' => $this->name, 'HOME' => $this->home] as $variable => $value) {
            putenv($value === null ? $variable : "{$variable}={$value}");
        }
        $this->requireReadable(__DIR__);
    }

    /** Throws unless this process, which has become the user, can read a file or enter a directory. */
    public function requireReadable(string $path): void
    {
        clearstatcache();
        if (!posix_access($path, is_dir($path) ? POSIX_X_OK : POSIX_R_OK)) {
            throw new \RuntimeException("The user {$this->text} cannot read {$path}, or enter a directory above it");
        }
    }
}
