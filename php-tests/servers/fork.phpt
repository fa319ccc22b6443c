--TEST--
A forked child may use or close a connection on which its parent has a query parked, and never gets that reply
--FILE--
<?php
require __DIR__ . '/../support/servers.php';
require __DIR__ . '/../support/SmallLoop.php';

function fork_while_parked(string $name, Closure $query, Closure $use, Closure $release): void
{
    $loop = new SmallLoop();
    $loop->manage(function () use ($loop, $name, $query, $use, $release) {
        $fiber = $loop->go(function () use ($query, &$outcome) { $outcome = outcome($query); });
        if (($child = pcntl_fork()) === 0) {
            $used = outcome($use);
            $fiber->resume();
            echo "$name: ", str_contains($used, 'in use') ? $used : 'free', ', ', explode(': ', $outcome)[2] ?? $outcome, "\n";
            phasync\ext\quit();
        }
        pcntl_waitpid($child, $status);
        $release();
        $loop->run();
        echo "  status $status, and the parent gets $outcome\n";
    });
}

[$link, [$gate, $open]] = [connect_mysqli(), gate('mysql')];
fork_while_parked('mysqli', fn () => $link->query("SELECT 'mine' WHERE $gate")->fetch_column(), $link->close(...), $open);

[$link, [$gate, $open]] = [connect_pgsql(), gate('pgsql')];
$query = fn () => pg_fetch_result(pg_query($link, "SELECT 'mine' WHERE $gate"), 0, 0);
fork_while_parked('pgsql', $query, fn () => pg_close($link), $open);
[$link, [$gate, $open]] = [connect_pgsql(), gate('pgsql')];
$query = fn () => pg_fetch_result(pg_query($link, "SELECT 'mine' WHERE $gate"), 0, 0);
fork_while_parked('the default link of pgsql', $query, fn () => pg_close(), $open);

foreach (['mysql', 'pgsql'] as $driver) {
    [$pdo, [$gate, $open]] = [new PDO(dsn($driver)), gate($driver)];
    $statement = $pdo->prepare("SELECT 'mine' WHERE $gate");
    $query = fn () => $statement->execute() ? $statement->fetchColumn() : null;
    fork_while_parked("PDO for $driver", $query, $query, $open);
}

[$redis, $key] = [connect_redis(), 'fork' . getmypid()];
$reconnect = fn () => [$redis->close(), $redis->connect('127.0.0.1', port_of('REDIS')), print $redis->echo('its own, ')];
fork_while_parked('Redis', fn () => $redis->blPop([$key], 60)[1], $reconnect, fn () => connect_redis()->rPush($key, 'mine'));
?>
--EXPECT--
mysqli: free, this call began before a fork, and the child has since used its stream or connection
  status 0, and the parent gets "mine"
pgsql: free, this call began before a fork, and the child has since used its stream or connection
  status 0, and the parent gets "mine"
the default link of pgsql: free, this call began before a fork, and the child has since used its stream or connection
  status 0, and the parent gets "mine"
PDO for mysql: free, this call began before a fork, and the child has since used its stream or connection
  status 0, and the parent gets "mine"
PDO for pgsql: free, this call began before a fork, and the child has since used its stream or connection
  status 0, and the parent gets "mine"
its own, Redis: free, this call began before a fork, and the child has since used its stream or connection
  status 0, and the parent gets "mine"
