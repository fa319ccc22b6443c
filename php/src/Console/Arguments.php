<?php

declare(strict_types=1);

namespace phasync\Console;

use phasync\Http\Internal\Text;
use phasync\Http\Options;

/**
 * The words after `phasync serve`, as users type them: `--flag value`, `--flag=value`, and `--no-flag` for a switch.
 * A flag that is not among them may be in the environment: `--max-body` as `PHASYNC_MAX_BODY`.
 *
 * @internal
 */
final class Arguments
{
    public const OF_PHP = '-d and -c are options of PHP. Give them so: php -d NAME=VALUE "$(command -v phasync)" serve ...';

    /** A flag that no group names is in the first. Only `--help-all` shows the last. */
    private const GROUPS = [
        'The application' => '',
        'Addresses and HTTPS' => 'listen domain acme-email tls-cert tls-key trusted-proxy',
        'Workers and limits' => 'workers user timeout drain max-concurrency max-processes max-body max-requests max-memory',
        'Logs and monitoring' => 'access-log error-log log-format health metrics',
        'Seldom needed' =>
            'acme-directory state compression control watchdog header-timeout body-timeout send-timeout idle-timeout '
                . 'ping-interval max-connections max-queue max-long-lived max-streams max-target max-header-size '
                . 'max-headers max-message max-backlog max-buffered max-buffered-hard body-buffer',
    ];

    /** @var list<string> the words that are no flags */
    public array $operands = [];
    /** @var array<string, mixed> under the names of Options' parameters */
    public array $values = [];

    /**
     * @param list<string> $words
     * @param class-string $class has the flags. Those of any but Options end at the first operand, and are no variables
     */
    public function __construct(array $words, string $class = Options::class)
    {
        $flags = Flag::allOf($class);
        $isServer = $class === Options::class;
        while (($word = array_shift($words)) !== null) {
            if (!str_starts_with($word, '-') || !$isServer && $this->operands !== []) {
                $this->operands[] = $word;
                continue;
            }
            [$name, $text] = str_contains($word, '=') ? Text::split($word, '=') : [$word, null];
            $positive = str_replace('--no-', '--', $name);
            if ($positive !== $name && $text === null && ($flags[$positive][0] ?? null)?->value === Flag::SWITCH) {
                [$name, $text] = [$positive, 'off'];
            }
            [$flag, $parameter] = $flags[$name] ?? throw self::unknown($name, array_keys($flags));
            $text ??= $flag->value === Flag::SWITCH ? 'on' : array_shift($words);
            if ($text === null || str_starts_with($text, '--') && !str_contains($text, ' ')) {
                throw new \ValueError("{$name} needs a value: {$name} {$flag->value}");
            }
            $this->take($name, $text, $flag, $parameter);
        }
        if ($isServer) {
            foreach ($flags as $name => [$flag, $parameter]) {
                $variable = 'PHASYNC_' . strtoupper(strtr(substr($name, 2), '-', '_'));
                $text = trim((string) getenv($variable));
                if ($text !== '' && !array_key_exists($parameter->name, $this->values)) {
                    $this->take($variable, $text, $flag, $parameter);
                }
            }
        }
    }

    /** @mago-expect lint:no-boolean-flag-parameter */
    public static function help(bool $isWhole): string
    {
        $groups = array_fill_keys(array_keys(self::GROUPS), '');
        foreach (Flag::allOf(Options::class) as $name => [$flag, $parameter]) {
            $default = $parameter->getDefaultValue();
            $usage = $default === true ? '--[no-]' . substr($name, 2) : "{$name} {$flag->value}";
            $shown = $flag->show($default);
            // No line may break inside the default.
            $text = $flag->help . ($shown === 'none' ? '' : ' ' . strtr("(default: {$shown})", ' ', "\0"));
            $text = strtr(wordwrap($text, 80, "\n" . str_repeat(' ', 29)), "\0", ' ');
            $names = array_filter(self::GROUPS, static fn(string $list): bool => str_contains(
                " {$list} ",
                ' ' . substr($name, 2) . ' ',
            ));
            $groups[array_key_first($names + $groups)] .= '  ' . str_pad($usage, 27) . "{$text}\n";
        }
        $help = '';
        foreach ($isWhole ? $groups : array_slice($groups, 0, -1) as $title => $lines) {
            $help .= "{$title}:\n{$lines}\n";
        }
        return $help . ($isWhole ? '' : "--help-all also shows the timeouts and limits that are seldom needed.\n");
    }

    /** @param string $name the flag or the variable, for a message */
    private function take(string $name, string $text, Flag $flag, \ReflectionParameter $parameter): void
    {
        if (!str_contains((string) $parameter->getType(), 'array')) {
            $this->values[$parameter->name] = $flag->read($name, $text);
            return;
        }
        // A file may have a comma in its name, and a job in its arguments.
        $items = file_exists($text) || $parameter->name === 'job' ? [$text] : array_map(trim(...), explode(',', $text));
        /** @var list<string> $earlier */
        $earlier = $this->values[$parameter->name] ?? [];
        $this->values[$parameter->name] = [...$earlier, ...$items];
    }

    /** @param list<string> $known */
    private static function unknown(string $name, array $known): \ValueError
    {
        if (preg_match('/^-[dc]/', $name) === 1) {
            return new \ValueError(self::OF_PHP);
        }
        usort($known, static fn(string $a, string $b): int => levenshtein($name, $a) <=> levenshtein($name, $b));
        return new \ValueError(
            "There is no flag {$name}. "
            . (levenshtein($name, $known[0]) <= 3 ? "Did you mean {$known[0]}?" : 'See --help'),
        );
    }
}
