--TEST--
The coroutines of an unchanged Laravel application get their own connections, or share one in turns
--FILE--
<?php
require __DIR__ . '/../support/servers.php';
require __DIR__ . '/../support/kept.php';
require __DIR__ . '/../support/laravel.php';

$app = new_directory() . '/app';
output_of(['cp', '-r', __DIR__ . '/../apps/laravel', $app]);
putenv('APP_TABLE=' . $table = 'rows' . getmypid());
file_put_contents("$app/config/app.php", str_replace('App\Routes::class,', 'App\Routes::class, Illuminate\Redis\RedisServiceProvider::class,', file_get_contents("$app/config/app.php")));
file_put_contents("$app/config/database.php", <<<'PHP'
    <?php
    $server = ['host' => '127.0.0.1', 'username' => 'test'];
    return ['default' => 'mysql', 'connections' => [
        'mysql' => $server + ['driver' => 'mysql', 'port' => env('PHASYNC_MYSQL_PORT'), 'database' => 'test', 'charset' => 'utf8mb4'],
        'pgsql' => $server + ['driver' => 'pgsql', 'port' => env('PHASYNC_PGSQL_PORT'), 'database' => 'postgres', 'schema' => 'public'],
        'sqlite' => ['driver' => 'sqlite', 'database' => ':memory:'],
    ], 'redis' => ['client' => 'phpredis', 'default' => ['host' => '127.0.0.1', 'port' => env('PHASYNC_REDIS_PORT')]]];
    PHP);
file_put_contents("$app/routes/web.php", <<<'PHP'
    <?php
    use Illuminate\Support\Facades\{DB, Redis, Route};

    Route::get('/{driver}/{case}', function (string $driver, string $case) {
        DB::setDefaultConnection($driver);
        $table = env('APP_TABLE');
        $id = fn () => DB::selectOne($driver === 'mysql' ? 'SELECT CONNECTION_ID() id, SLEEP(0.02)' : 'SELECT pg_backend_pid() id, pg_sleep(0.02)')->id;
        $distinct = fn (array $ids) => count(array_unique($ids)) . ' of ' . count($ids);
        $add = fn (string $name) => DB::table($table)->insertGetId(['name' => $name]);
        $names = fn () => DB::table($table)->orderBy('name')->pluck('name');
        $attempt = function (string $name, bool $fails) use ($add, &$log) {
            try {
                DB::transaction(function () use ($name, $fails, $add, &$log) {
                    $add($name);
                    app('db.transactions')->addCallback(function () use ($name, &$log) { $log[] = $name; });
                    usleep($fails ? 60_000 : 20_000);
                    $fails && throw new DomainException();
                });
            } catch (DomainException) {
            }
        };
        $doctrine = function () use ($driver) {
            require_once 'Doctrine/DBAL/autoload.php';
            $own = DB::getConfig();
            return Doctrine\DBAL\DriverManager::getConnection(['driver' => "pdo_$driver", 'host' => $own['host'], 'port' => $own['port'], 'user' => 'test', 'dbname' => $own['database']]);
        };
        $driver === 'sqlite' ? DB::statement("CREATE TABLE $table (id INTEGER PRIMARY KEY, name TEXT)") : DB::table($table)->delete();
        switch ($case) {
            case 'own':
                DB::enableQueryLog();
                return json_encode([$distinct([$id(), ...phasync::all([$id, $id])]), $id() !== phasync::await(phasync::go($id)), count(DB::getQueryLog())]);
            case 'at-once':
                // The first can end only while the second runs.
                $state = new stdClass();
                return json_encode(phasync::all([
                    fn () => DB::transaction(function () use ($add, $state) { $add('a'); for ($n = 0; !isset($state->isDone) && $n < 5000; $n++) { usleep(1000); } return isset($state->isDone) ? 'a' : 'alone'; }),
                    function () use ($names, $state) { try { return $names(); } finally { $state->isDone = true; } },
                ]));
            case 'transactions':
                phasync::all([fn () => $attempt('a', true), fn () => $attempt('b', false), fn () => $attempt('c', true), fn () => $add('d')]);
                return json_encode([$names(), $log]);
            case 'inside':
                DB::beginTransaction();
                $ids = [$id(), ...phasync::all([$id, $id, fn () => phasync::all([$id, $id])[1]])];
                phasync::all([fn () => $attempt('a', true), fn () => $attempt('b', false), fn () => $attempt('c', true), fn () => $add('d')]);
                $child = phasync::go(fn () => $add('e'));
                $add('f');
                phasync::await($child);
                $seen = $names();
                DB::rollBack();
                return json_encode([$distinct($ids), $seen, $names(), $log]);
            case 'ids':
                $ids = DB::transaction(fn () => iterator_to_array(phasync::map(array_combine(range('a', 'z'), range('a', 'z')), $add)));
                return json_encode($ids == DB::table($table)->pluck('id', 'name')->all());
            case 'builder':
                $query = DB::table($table)->where('id', $add('a'));
                return json_encode(phasync::all([fn () => $query->clone()->count(), fn () => $query->clone()->pluck('name')]));
            case 'session':
                DB::statement($driver === 'mysql' ? "SET @tenant = 'a'" : "SET app.tenant = 'a'");
                $tenant = fn () => DB::selectOne($driver === 'mysql' ? 'SELECT @tenant t' : "SELECT current_setting('app.tenant', true) t")->t;
                return json_encode(phasync::all([$tenant, $tenant]));
            case 'redis':
                Redis::select(3);
                $got = phasync::all([fn () => Redis::blpop($table, 20)[1], fn () => Redis::rpush($table, 'a', 'b')]);
                $left = Redis::lpop($table);
                // It first asks while its starter's connection is in use.
                phasync::go(function () use ($table) { usleep(20_000); Redis::rpush($table, 'c'); });
                return json_encode([$got, $left, Redis::blpop($table, 5)[1]]);
            case 'doctrine':
                $db = $doctrine();
                $read = phasync::all([fn () => (int) $db->fetchOne('SELECT 1'), fn () => (int) $db->fetchOne('SELECT 2')]);
                $db->setNestTransactionsWithSavepoints(true);
                $db->beginTransaction();
                phasync::all([
                    function () use ($db, $table) { $db->beginTransaction(); $db->insert($table, ['name' => 'a']); usleep(20_000); $db->rollBack(); },
                    fn () => $db->insert($table, ['name' => 'b']),
                    fn () => $db->insert($table, ['name' => 'c']),
                ]);
                $unseen = $names();
                $db->commit();
                return json_encode([$read, $unseen, $names()]);
        }
    });
    PHP);

// The first request writes the list of providers. The others share a kept boot.
$server = serve_kept($app);
$server->curl('/missing');
$server->stop();
let_files_settle();
$server = serve_kept($app);
$server->curl('/missing');
$server->program->expect('Laravel keeps its boot');
$server->program->said = '';
foreach (['mysql', 'pgsql'] as $driver) {
    $db = new PDO(dsn($driver));
    $db->exec("CREATE TABLE $table (id SERIAL PRIMARY KEY, name VARCHAR(9))");
    foreach (['own', 'at-once', 'transactions', 'inside', 'ids', 'builder', 'session', 'doctrine'] as $case) {
        $replies[$case][$driver] = substr($server->curl("/$driver/$case", "-m", "10"), 0, 200) . substr(preg_replace("/.*pages run as root.*\n/", "", $server->program->readSoFar()), 0, 300);
    }
    $db->exec("DROP TABLE $table");
}
foreach ($replies as $case => $both) {
    echo "$case: ", implode(' but ', array_unique($both)), "\n";
}
echo 'sqlite: ', $server->curl('/sqlite/transactions'), "\n";
echo 'redis: ', $server->curl('/sqlite/redis'), "\n";
echo preg_replace('/.*pages run as root.*\n/', '', $server->stop());
?>
--EXPECT--
own: ["3 of 3",true,5]
at-once: ["a",[]]
transactions: [["b","d"],["b"]]
inside: ["1 of 4",["b","d","e","f"],[],null]
ids: true
builder: [1,["a"]]
session: ["a","a"]
doctrine: [[1,2],[],["b","c"]]
sqlite: [["b","d"],["b"]]
redis: [["a",2],"b","c"]
