--TEST--
The ready-made pools come through a restart of their server, idle and under load
--FILE--
<?php
require __DIR__ . '/../support/servers.php';

use phasync\Pool;

/** A server of this test's own, since the others' must stay up. */
final class Database
{
    public readonly int $port;
    private mixed $process = null;

    public function __construct(private string $name, private string $folder)
    {
        $this->port = (int) explode(':', listen()[1])[1];
    }

    public function start(Closure $connect): void
    {
        $command = [__DIR__ . '/../../scripts/start-server', $this->name, "$this->folder/$this->name", $this->port];
        $this->process = proc_open($command, [['file', '/dev/null', 'r'], ['file', '/dev/null', 'w'], ['redirect', 1]], $pipes);
        phasync::run(function () use ($connect) {
            while (true) {
                try {
                    return @$connect();
                } catch (PDOException | RedisException) {
                    phasync::sleep(0.05);
                }
            }
        }, timeout: 100);
    }

    public function crash(): void
    {
        if (is_resource($this->process)) {
            proc_terminate($this->process, $this->name === 'postgres' ? SIGQUIT : SIGKILL);
            proc_close($this->process);
        }
    }
}

function trial(string $name, Database $server): void
{
    $driver = ['mariadb' => 'mysql', 'postgres' => 'pgsql'][$name] ?? null;
    $connect = fn () => $driver ? new PDO(dsn($driver, $server->port)) : connect_redis($server->port);
    $pool = $driver ? Pool::pdo($connect, 5) : Pool::redis($connect, 5);
    $echo = fn (int $number) => $number === (int) $pool->with(function ($link) use ($driver, $number) {
        if (!$driver) {
            return $link->multi()->echo("$number")->exec()[0];
        }
        $link->beginTransaction();
        return [$link->query("SELECT $number")->fetchColumn(), $link->commit()][0];
    }) || print("a wrong reply to $number\n");
    $burst = fn () => count(array_filter(iterator_to_array(phasync::map(range(1, 100), $echo, 20))));

    $server->start($connect);
    $burst();
    $server->crash();
    $server->start($connect);
    echo "$name, restarted while idle: ", $burst(), " of 100\n";

    [$good, $failed, $isUp] = [0, 0, false];
    $client = function (int $number) use ($echo, &$good, &$failed, &$isUp) {
        for (; !$isUp; $number += 20) {
            try {
                $good += @$echo($number);
            } catch (PDOException | RedisException) {
                $failed++;
                phasync::sleep(0.02);
            }
        }
    };
    $clients = array_map(fn ($number) => phasync::go($client, [$number]), range(1, 20));
    while ($good < 200) {
        phasync::sleep(0.001);
    }
    $server->crash();
    while ($failed < 20) {
        phasync::sleep(0.001);
    }
    $server->start($connect);
    $isUp = true;
    array_map(phasync::await(...), $clients);
    echo "$name, restarted under load: ", $burst(), ' of 100, ', json_encode(array_slice($pool->stats(), 0, 4)), "\n";
}

mkdir($folder = sys_get_temp_dir() . '/phasync-restart-' . getmypid(), 0711);
foreach (['redis', 'mariadb', 'postgres'] as $name) {
    $server = new Database($name, $folder);
    try {
        show_error(fn () => phasync::run(trial(...), [$name, $server], 150));
    } finally {
        $server->crash();
    }
}
exec('rm -rf ' . escapeshellarg($folder));
show_leftovers();
?>
--EXPECT--
redis, restarted while idle: 100 of 100
redis, restarted under load: 100 of 100, {"size":5,"idle":5,"lent":0,"waiting":0}
no exception
mariadb, restarted while idle: 100 of 100
mariadb, restarted under load: 100 of 100, {"size":5,"idle":5,"lent":0,"waiting":0}
no exception
postgres, restarted while idle: 100 of 100
postgres, restarted under load: 100 of 100, {"size":5,"idle":5,"lent":0,"waiting":0}
no exception
loop empty
