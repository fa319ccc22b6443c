<?php

declare(strict_types=1);

require_once __DIR__ . '/pages.php';

/** One of Debian's applications, set up with a folder and a database of its own, and with its calls home turned off. */
final class Installation
{
    /** Each has an account, whose password is the name and `-password`. The first is the administrator. */
    public const USERS = ['admin', 'ann', 'bob', 'eve'];

    public string $root;

    /** All that the application writes, outside its database. */
    public readonly string $data;

    public readonly string $database;
    private readonly string $saved;

    /** @param string $name That of a file in ../apps/debian. */
    public function __construct(string $name)
    {
        [$this->data, $this->saved] = [new_directory(), new_directory()];
        prepare_application();
        $this->database = (string) getenv('APP_DATABASE');
        putenv("APP_DATA={$this->data}");
        $this->root = require __DIR__ . "/../apps/debian/{$name}.php";
    }

    /** The database server is shared with other tests, whose grants a user should not see. */
    public function accountOf(string $user): string
    {
        return "{$user}_{$this->database}";
    }

    public function save(): void
    {
        self::run('cp', '-a', "{$this->data}/.", "{$this->saved}/data");
        self::run('mariadb-dump', ...self::clientOptions(), ...[
            '--add-drop-database',
            "-r{$this->saved}/sql",
            '-B',
            $this->database,
        ]);
    }

    public function restore(): void
    {
        self::run('find', $this->data, '-mindepth', '1', '-delete');
        self::run('cp', '-a', "{$this->saved}/data/.", $this->data);
        $this->query("source {$this->saved}/sql");
    }

    /** For the applications that manage a database: gives each user an account there, and a table with their name in it. */
    private function addAccounts(): void
    {
        foreach (self::USERS as $user) {
            $this->query(<<<SQL
                CREATE TABLE of_{$user} (id SERIAL, text TEXT); INSERT INTO of_{$user} (text) VALUES ('secret of {$user}');
                CREATE USER IF NOT EXISTS {$this->accountOf($user)}@'127.0.0.1' IDENTIFIED BY '{$user}-password';
                GRANT ALL ON of_{$user} TO {$this->accountOf($user)}@'127.0.0.1';
                SQL);
        }
    }

    private function query(string $sql): void
    {
        self::run('mariadb', ...self::clientOptions(), ...['-e', $sql, $this->database]);
    }

    /** A copy of a package whose settings have a fixed path. Its links are replaced by what they lead to, if anything. */
    private static function copy(string $folder): string
    {
        output_of(['cp', '-rLp', "{$folder}/.", $copy = new_directory()]);
        return $copy;
    }

    private static function clientOptions(): array
    {
        return ['--no-defaults', '-h127.0.0.1', '-P' . getenv('PHASYNC_MYSQL_PORT'), '-utest'];
    }

    private static function run(string ...$command): void
    {
        [$said, $status] = [[], 0];
        exec(implode(' ', array_map(escapeshellarg(...), $command)) . ' 2>&1', $said, $status);
        if ($status !== 0) {
            throw new RuntimeException("{$command[0]} failed: " . implode("\n", $said));
        }
    }
}
