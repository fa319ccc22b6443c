<?php

declare(strict_types=1);

namespace phasync\soak;

use Closure;
use CURLStringFile;
use PDO;
use RuntimeException;

/** A Laravel that keeps its boot, its queue workers, and its users. A visit throws if a reply is not that user's. */
final class Laravel
{
    private const TABLES = <<<'SQL'
        CREATE INDEX by_user ON notes (user(32));
        CREATE TABLE jobs (id SERIAL, queue CHAR(16), payload TEXT, attempts INT, reserved_at INT, available_at INT, created_at INT);
        CREATE TABLE runs (id SERIAL, name CHAR(32), time BIGINT, result TEXT, INDEX (name))
        SQL;
    private const OF_OUTAGE = 'SQLSTATE\[\w+\].* (2002|2006|2013|1053|1927|1317)\b|^ *(#\d+ |\[(stacktrace\]|previous exc)|"} *$)';

    public readonly Server $server;
    public readonly Releases $releases;
    /** @var list<string> the jobs that the application has said are in its queue */
    public array $jobs = [];

    private readonly string $schema;

    public function __construct(
        private readonly Database $database,
    ) {
        prepare_application()->exec(self::TABLES);
        $this->schema = getenv('APP_DATABASE');
        putenv('APP_BASE=' . realpath(__DIR__ . '/../../php-tests/apps/laravel'));
        putenv('APP_PROBE=' . __DIR__ . '/memory.php');
        $this->releases = new Releases();
        $current = $this->releases->current;
        // This writes the list of providers, which would otherwise be written during a boot.
        output_of([PHP_BINARY, "{$current}/artisan", '--version']);
        $this->server = new Server(
            'Laravel',
            self::OF_OUTAGE . '|: Laravel keeps its boot$',
            "{$current}/public",
            "--job=--copies 4 {$current}/artisan queue:work --quiet --sleep=1 --tries=0",
        );
    }

    /** Its name goes through statics, settings, a view and `__get`, with a wait between each. */
    public function reader(): void
    {
        $user = self::newName();
        $page = "<title>{$user}</title><p>{$user} {$user} {$user} {$user}</p>";
        $this->server->expect("/page?user={$user}&wait=" . random_int(1, 20_000), [], 200, "~^\\s*{$page}\\s*$~D");
    }

    /** Gets the release that is current, and none from before it. */
    public function release(): void
    {
        $before = $this->releases->latest;
        $release = (int) $this->server->expect('/release', [], 200, '~^\d+$~D')[2];
        if ($release < $before || $release > $this->releases->latest) {
            throw new RuntimeException("Release {$release} has answered after the link had moved to {$before}");
        }
    }

    /** Gets a session, uploads a note, and finds that and no other in the database. */
    public function author(): void
    {
        $this->excuseOutage(function (): void {
            $user = self::newName();
            $form = $this->server->expect('/notes?wait=0.02', [], 200, '~^<h1>Nobody</h1><p></p>\s*<form>~');
            $fields = [
                '_token' => explode('"', explode('value="', $form[2])[1])[0],
                'user' => $user,
                'file' => new CURLStringFile("by {$user}", 'note.txt'),
            ];
            $jar = cookies_of($form);
            $saved = $this->server->expect(
                '/notes',
                with_cookies($jar, [CURLOPT_POSTFIELDS => $fields]),
                302,
                '~/notes~',
            );
            $page = "<h1>{$user}</h1><p>Saved for {$user}</p>\\s*<li>note.txt: by {$user}</li>\\s*<form>";
            $this->server->expect('/notes?wait=0.02', with_cookies(cookies_of($saved, $jar)), 200, "~^{$page}~");
        });
    }

    public function customer(): void
    {
        $this->excuseOutage(fn(): string => $this->jobs[] = $this->dispatch(self::newName()));
        usleep(20_000); // Or the queue could grow faster than its workers empty it.
    }

    public function tour(): void
    {
        foreach (range(1, 3) as $_) {
            $this->reader();
            $this->release();
        }
        $this->author();
        $this->customer();
    }

    /** @return array<string, int> the memory of the queue workers' process, once no other job is ready */
    public function holdingsOfQueue(): array
    {
        $database = Database::connect($this->schema);
        wait_until(static fn(): bool => !$database->query('SELECT 1 FROM jobs WHERE reserved_at IS NULL')->fetch());
        $query = "SELECT result FROM runs WHERE name = '{$this->dispatch('memory' . self::newName())}'";
        wait_until(static fn(): bool => $database->query($query)->fetchColumn() !== false);
        return array_diff_key(json_decode($database->query($query)->fetchColumn(), true), ['worker' => 0]);
    }

    /** Has each worker give up its kept boots. */
    public function withoutBoots(Closure $measure): void
    {
        $this->releases->link('empty');
        try {
            foreach ($this->server->connectToEachWorker() as $connection) {
                $reply = reply(ask($connection, '/'));
                $reply === '200 No framework' || throw new RuntimeException("The link has moved, yet: {$reply}");
            }
            unset($connection);
            $measure();
        } finally {
            $this->releases->link((string) $this->releases->latest);
        }
    }

    /** @return list<string> what is wrong with the jobs, once the queue is empty, and with the boot */
    public function audit(): array
    {
        $database = Database::connect($this->schema);
        wait_until(static fn(): bool => !$database->query('SELECT 1 FROM jobs')->fetch());
        $all = $database->query('SELECT name, time, result FROM runs ORDER BY id')->fetchAll(PDO::FETCH_GROUP);
        $problems = str_contains($this->server->log(), 'Laravel keeps its boot') ? [] : ['Laravel kept no boot'];
        foreach ($this->jobs as $name) {
            $runs = $all[$name] ?? [];
            if (array_unique(array_column($runs, 'result')) !== ["for {$name}"]) {
                $problems[] = "The job of {$name} is lost or wrong: " . json_encode($runs);
            }
            // A worker that loses the database cannot delete its job, so the queue hands that out again.
            foreach (array_column(array_slice($runs, 0, -1), 'time') as $time) {
                if (!$this->database->wasAwayBetween($time, $time + 2_000_000_000)) {
                    $problems[] = "The job of {$name} has run twice";
                }
            }
        }
        return array_slice($problems, 0, 20);
    }

    private function dispatch(string $name): string
    {
        return $this->server->expect("/dispatch?name={$name}", [], 200, "~^{$name}$~D")[2];
    }

    private function excuseOutage(Closure $visit): void
    {
        $start = hrtime(true);
        try {
            $visit();
        } catch (RuntimeException $problem) {
            if ($problem->getCode() !== 500 || !$this->database->wasAwayBetween($start, hrtime(true))) {
                throw $problem;
            }
            $this->server->excused++;
        }
    }

    private static function newName(): string
    {
        return 'user' . bin2hex(random_bytes(8));
    }
}
