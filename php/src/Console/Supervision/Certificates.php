<?php

declare(strict_types=1);

namespace phasync\Console\Supervision;

use phasync;
use phasync\CancelledException;
use phasync\Console\User;
use phasync\Http\Internal\ErrorLog;
use phasync\Http\Options;

use function phasync\ext\acme_open;
use function phasync\ext\acme_renew;

/**
 * Keeps a certificate for each `--domain`. It runs in the supervisor, so once for all the workers.
 *
 * @internal
 */
final class Certificates
{
    /** Seconds. Let's Encrypt allows five failures for a name in an hour. */
    private const FIRST_PAUSE = 120;
    private const LONGEST_PAUSE = 3600;

    /** @var list<string> in lower case */
    public readonly array $domains;
    /** The file through which the workers get challenges and certificates. */
    public readonly string $feed;
    private readonly string $state;

    /** @param list<string> $roots the directories that are open to the web */
    public function __construct(
        private readonly Options $options,
        array $roots,
        private readonly ErrorLog $log,
    ) {
        $this->domains = array_values(array_unique(array_map(self::name(...), (array) $options->domain)));
        $state = $options->state ?? self::usualState();
        $this->state = str_starts_with($state, '/') ? $state : (string) getcwd() . "/{$state}";
        $existing = $this->state;
        while (!file_exists($existing)) {
            $existing = \dirname($existing);
        }
        foreach ($roots as $root) {
            if (str_starts_with((string) realpath($existing) . '/', (string) realpath($root) . '/')) {
                throw new \ValueError("--state {$state} would put private keys under the document root {$root}");
            }
        }
        $this->feed = acme_open($this->state, $options->acmeDirectory, $this->domains);
    }

    /** Call it once the workers serve, since they answer the authority. It runs until it is cancelled. */
    public function run(): never
    {
        $due = array_fill_keys($this->domains, 0);
        $pauses = [];
        while (true) {
            foreach ($this->domains as $domain) {
                if ($due[$domain] > time()) {
                    continue;
                }
                try {
                    $due[$domain] = $this->renew($domain);
                    unset($pauses[$domain]);
                } catch (CancelledException $cancelled) {
                    throw $cancelled;
                } catch (\RuntimeException $error) {
                    $pause = $pauses[$domain] ?? self::FIRST_PAUSE;
                    [$due[$domain], $pauses[$domain]] = [time() + $pause, min(2 * $pause, self::LONGEST_PAUSE)];
                    $this->log->write(
                        "Cannot get a certificate for {$domain} from {$this->options->acmeDirectory}, "
                        . "and will try again in {$pause} s: {$error->getMessage()}",
                    );
                }
            }
            // Not for long, since the machine may be suspended or its clock be set.
            phasync::sleep(max(1, min(60, min($due) - time())));
        }
    }

    /** Returns when it is due again. */
    private function renew(string $domain): int
    {
        [$authority, $email] = [$this->options->acmeDirectory, $this->options->acmeEmail ?? ''];
        $result = phasync::fork(fn(): array => acme_renew($this->state, $authority, $this->feed, $domain, $email));
        if (!$result[1]) {
            return $result[0];
        }
        $this->log->write("Got a certificate for {$domain}, and will renew it on " . gmdate('Y-m-d', $result[0]));
        // If this machine's clock is far ahead, each new certificate is due at once.
        return $result[0] > time() ? $result[0] : time() + self::LONGEST_PAUSE;
    }

    private static function name(string $given): string
    {
        $name = rtrim((string) preg_replace('~^https?://~', '', strtolower(trim($given))), './');
        if (preg_match('/^(?![\d.]+$)[a-z\d][a-z\d-]*(\.[a-z\d][a-z\d-]*)*$/D', $name) !== 1 || \strlen($name) > 240) {
            throw new \ValueError(
                "--domain takes a name such as example.com, in ASCII and with no wildcard or port, not \"{$given}\"",
            );
        }
        return $name;
    }

    private static function usualState(): string
    {
        [$ofSystemd, $ofUser, $home] = array_map(
            static fn(string $name): string => (string) getenv($name),
            ['STATE_DIRECTORY', 'XDG_STATE_HOME', 'HOME'],
        );
        return match (true) {
            $ofSystemd !== '' => explode(':', $ofSystemd)[0],
            User::isRoot() || $ofUser . $home === '' => '/var/lib/phasync',
            $ofUser !== '' => "{$ofUser}/phasync",
            default => "{$home}/.local/state/phasync",
        };
    }
}
