--TEST--
--timeout ends a page, also once its client has left; the boot is kept, lent to one request at a time, and dropped after a failure
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

$root = site(['index.php' => 'register_shutdown_function(function () { usleep(1000); error_log("shut down $_GET[n]"); }); error_log("began $_GET[n]"); while (true) usleep(1000);']);
foreach (['isolate', 'process'] as $isolation) {
    $server = new Served($root, '--timeout', '1', '--isolation', $isolation);
    echo fetch($server->url, '/?n=1')[0], "\n";
    $client = $server->ask('/?n=2');
    $server->program->expect('began 2');
    fclose($client);
    $isolation === 'isolate' ? $server->program->expect('shut down 2') : wait_until(fn() => children_of($server->workers()[0]) === []);
    echo $isolation === 'isolate' ? substr_count($server->program->said, 'shut down') . " shut down\n" : '';
    $server->stop();
}

$server = new Served(<<<'PHP'
    final class App { static $user, $uses = 0; }
    #[phasync\Shared] final class Boots { static $count = 0; }
    return Handler::booted(function () {
        $boot = ++Boots::$count;
        set_error_handler(fn() => print 'handled ');
        return function () use ($boot) {
            App::$user = $_GET['n'];
            echo ini_get('precision') === '5' ? 'dirty ' : '', $undefined;
            ini_set('precision', '5');
            for ($tries = 0; Boots::$count < ($_GET['boots'] ?? 0) && $tries < 3000; $tries++) usleep(10_000);
            echo App::$user, isset($_GET['boots']) ? '' : " in boot $boot, use " . ++App::$uses;
            isset($_GET['exit']) && exit;
        };
    }, maxRequests: 3);
    PHP);
foreach (['n=a', 'n=b', 'n=c', 'n=d&exit', 'n=e'] as $query) {
    echo fetch($server->url, "/?$query")[2], "\n";
}
echo implode(', ', array_column(fetch_all($server->url, array_map(fn($n) => "/?n=$n&boots=5", [1, 2, 3])), 2)), "\n", $server->stop();

$server = new Served(<<<'PHP'
    return Handler::booted(fn() => function () {
        static $isSet = false;
        if (!$isSet) {
            $isSet = session_set_save_handler(new class extends SessionHandler { function read($id): string { return 'from|s:7:"handler";'; } });
            session_name('KEPT');
            session_save_path(__DIR__);
        }
        session_start();
        echo session_name(), ' ', $_SESSION['from'];
    });
    PHP);
echo fetch($server->url, '/')[2], ', ', fetch($server->url, '/')[2], "\n", $server->stop();

$server = new Served(str_replace('use phasync\Http\Handler;', 'ini_set("session.save_path", __DIR__);', recipe('classic')));
echo ($first = fetch($server->url, '/'))[2], "\n", fetch($server->url, '/?name=Ann', with_cookies(cookies_of($first)))[2], "\n", $server->stop();
?>
--EXPECT--
504
2 shut down
504
handled a in boot 1, use 1
handled b in boot 1, use 2
handled c in boot 1, use 3
handled d in boot 2, use 1
handled e in boot 3, use 1
handled 1, handled 2, handled 3
KEPT handler, KEPT handler
Visit 1 of a stranger
Visit 2 of Ann
