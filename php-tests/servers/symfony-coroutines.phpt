--TEST--
The coroutines of an unchanged Symfony application get their own connections from Doctrine, or share one in turns
--FILE--
<?php
require __DIR__ . '/../support/servers.php';
require __DIR__ . '/../support/kept.php';

putenv('APP_TABLE=' . $table = 'rows' . getmypid());
$app = site([
    'public/index.php' => <<<'PHP'
        require dirname(__DIR__).'/vendor/autoload.php';
        (new Kernel('prod', false))->handle(Symfony\Component\HttpFoundation\Request::createFromGlobals())->send();
        PHP,
    'vendor/autoload.php' => <<<'PHP'
        require_once 'Symfony/Bundle/FrameworkBundle/autoload.php';
        require_once 'Doctrine/ORM/autoload.php';
        require_once __DIR__ . '/../src/Kernel.php';
        PHP,
    'src/Kernel.php' => <<<'PHP'
        use Doctrine\DBAL\{Connection, DriverManager};
        use Doctrine\ORM\{Configuration, EntityManager, Mapping\Driver\AttributeDriver};
        use Symfony\Component\HttpFoundation\JsonResponse;

        class Kernel extends Symfony\Component\HttpKernel\Kernel
        {
            use Symfony\Bundle\FrameworkBundle\Kernel\MicroKernelTrait;

            function registerBundles(): iterable { return [new Symfony\Bundle\FrameworkBundle\FrameworkBundle()]; }
            function getProjectDir(): string { return dirname(__DIR__); }
            function configureRoutes($routes): void { $routes->add('all', '/{driver}/{case}')->controller('kernel::page'); }

            // With `listed`, as DoctrineBundle declares its connections. Otherwise each is behind an entity manager.
            function configureContainer(Symfony\Component\DependencyInjection\Loader\Configurator\ContainerConfigurator $container): void
            {
                $container->extension('framework', ['secret' => 'secret', 'router' => ['utf8' => true]]);
                foreach (['pdo_mysql', 'mysqli', 'pdo_pgsql', 'pdo_sqlite'] as $driver) {
                    $container->services()->set("db.$driver", Connection::class)->factory([self::class, 'connect'])->args([$driver])->public();
                    $container->services()->set("orm.$driver", EntityManager::class)->factory([self::class, 'manage'])->args([$driver])->public();
                    $names[$driver] = "db.$driver";
                }
                $container->parameters()->set('doctrine.connections', getenv('APP_LISTED') ? $names : []);
            }

            static function connect(string $driver): Connection
            {
                $server = $driver === 'pdo_pgsql' ? ['port' => getenv('PHASYNC_PGSQL_PORT'), 'dbname' => 'postgres', 'charset' => 'utf8'] : ['port' => (int) getenv('PHASYNC_MYSQL_PORT'), 'dbname' => 'test'];
                $db = DriverManager::getConnection(['driver' => $driver, 'host' => '127.0.0.1', 'user' => 'test', 'memory' => true] + $server);
                $db->setNestTransactionsWithSavepoints(true);
                return $db;
            }

            static function manage(string $driver): EntityManager
            {
                $config = new Configuration();
                $config->setMetadataDriverImpl(new AttributeDriver([]));
                $config->setProxyDir(__DIR__);
                $config->setProxyNamespace('Proxies');
                return new EntityManager(self::connect($driver), $config);
            }

            function page(string $driver, string $case): JsonResponse
            {
                [$table, $isMysql] = [getenv('APP_TABLE'), $driver !== 'pdo_pgsql'];
                $get = fn () => getenv('APP_LISTED') ? $this->container->get("db.$driver") : $this->container->get("orm.$driver")->getConnection();
                $id = fn () => $get()->fetchOne($isMysql ? 'SELECT CONNECTION_ID(), SLEEP(0.02)' : 'SELECT pg_backend_pid(), pg_sleep(0.02)');
                $distinct = fn (array $ids) => count(array_unique($ids)) . ' of ' . count($ids);
                $meet = function () use ($id, &$arrived) {
                    for ($own = $id(), $arrived++; $arrived < 2; usleep(1000));
                    return $own;
                };
                if ($case === 'unused') {
                    return new JsonResponse($distinct(phasync::all([$meet, $meet])));
                }
                $db = $get();
                $add = fn (string $name) => $db->insert($table, ['name' => $name]);
                $names = fn () => $db->fetchFirstColumn("SELECT name FROM $table ORDER BY name");
                $attempt = function (string $name, bool $fails) use ($db, $add) {
                    try {
                        $db->transactional(function () use ($name, $fails, $add) {
                            $add($name);
                            usleep($fails ? 30_000 : 10_000);
                            $fails && throw new DomainException();
                        });
                    } catch (DomainException) {
                    }
                };
                $attempts = fn () => phasync::all([fn () => $attempt('a', true), fn () => $attempt('b', false), fn () => $attempt('c', true), fn () => $add('d')]);
                $db->executeStatement($driver === 'pdo_sqlite' ? "CREATE TABLE $table (name TEXT)" : "DELETE FROM $table");
                return new JsonResponse(match ($case) {
                    'own' => [$distinct([$first = $id(), ...phasync::all([$meet, $meet])]), $id() === $first],
                    // The first can end only while the second runs.
                    'at-once' => phasync::all([
                        function () use ($db, $add, &$isAdded, &$seen) {
                            $db->transactional(function () use ($add, &$isAdded, &$seen) { for ($add('a'), $isAdded = true; $seen === null; usleep(1000)); });
                        },
                        function () use ($db, $names, &$isAdded, &$seen) {
                            while (!$isAdded) { usleep(1000); }
                            return $seen = [$names(), $db->getTransactionNestingLevel()];
                        },
                    ])[1],
                    'transactions' => [$attempts(), $names()][1],
                    'inside' => (function () use ($db, $id, $distinct, $attempts, $names) {
                        $db->beginTransaction();
                        $ids = [$id(), ...phasync::all([$id, $id, fn () => phasync::all([$id, $id])[1]])];
                        $attempts();
                        $seen = $names();
                        $db->rollBack();
                        return [$distinct($ids), $seen, $names()];
                    })(),
                    'inside-coroutine' => phasync::all([
                        fn () => $db->transactional(fn () => [$distinct([$id(), ...phasync::all([$id, $id])]), $attempts(), $db->getTransactionNestingLevel()]),
                    ])[0] + [3 => $names()],
                    'outliving' => (function () use ($db, $attempt, $names) {
                        $gate = phasync::waitGroup();
                        $gate->add();
                        $late = $db->transactional(fn () => phasync::go(function () use ($gate, $attempt) { $gate->await(); $attempt('a', true); $attempt('b', false); }));
                        $gate->done();
                        phasync::await($late);
                        return $names();
                    })(),
                    'left-open' => [phasync::all([fn () => $db->beginTransaction() && $add('a')]), $db->isTransactionActive(), $add('b'), $names()],
                    'session' => (function () use ($db, $isMysql, $attempts, $names) {
                        $db->executeStatement($isMysql ? "SET @tenant = 'a'" : "SET app.tenant = 'a'");
                        $tenant = fn () => $db->fetchOne($isMysql ? 'SELECT @tenant' : "SELECT current_setting('app.tenant', true)");
                        $attempts();
                        return [phasync::all([$tenant, fn () => phasync::all([$tenant])[0]]), $names()];
                    })(),
                    'memory' => phasync::all([fn () => $add('a') ? $names() : null]),
                });
            }
        }
        PHP,
]);

$databases = [new PDO(dsn('mysql')), new PDO(dsn('pgsql'))];
foreach ($databases as $database) {
    $database->exec("CREATE TABLE $table (name VARCHAR(9))");
}
foreach ([1 => ['pdo_mysql', 'mysqli', 'pdo_pgsql'], 0 => ['pdo_mysql']] as $isListed => $drivers) {
    putenv("APP_LISTED=$isListed");
    output_of(['rm', '-rf', "$app/var"]);
    $server = new Served("$app/public");
    foreach ($drivers as $driver) {
        foreach ([...$isListed ? ['unused'] : [], 'own', 'at-once', 'transactions', 'inside', 'inside-coroutine', 'outliving', 'left-open', 'session'] as $case) {
            $replies[$case][] = substr($server->curl("/$driver/$case", '-m', '30'), 0, 200);
        }
    }
    $replies['sqlite'][] = $server->curl('/pdo_sqlite/memory');
    echo preg_replace('/.*(pages run as root|index\.php: Symfony| Deprecated:).*\n/', '', $server->stop());
}
foreach ($replies as $case => $all) {
    echo "$case: ", implode(' but ', array_unique($all)), "\n";
}
foreach ($databases as $database) {
    $database->exec("DROP TABLE $table");
}
?>
--EXPECT--
unused: "2 of 2"
own: ["3 of 3",true]
at-once: [[],0]
transactions: ["b","d"]
inside: ["1 of 4",["b","d"],[]]
inside-coroutine: ["1 of 3",[null,null,null,1],1,["b","d"]]
outliving: ["b"]
left-open: [[true],false,1,["b"]]
session: [["a","a"],["b","d"]]
sqlite: [["a"]]
