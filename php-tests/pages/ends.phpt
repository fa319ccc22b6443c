--TEST--
--timeout answers the client, and the page goes on to its end, also after fastcgi_finish_request(); the boot is kept, lent to one request at a time, and dropped after a failure
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

$root = site(['index.php' => '$_GET["n"] === "2" && fastcgi_finish_request(); error_log("began $_GET[n]"); while (!file_exists("go")) usleep(1000); error_log("ended $_GET[n]");']);
foreach (['isolate', 'process'] as $isolation) {
    $server = new Served($root, '--timeout', '1', '--isolation', $isolation);
    echo fetch($server->url, '/?n=2')[0], ' ', fetch($server->url, '/?n=1')[0], ' ';
    echo $server->program->expect('n=1 .*: (Answered at the timeout of 1 s, and goes on)'), "\n";
    touch("$root/go");
    $server->program->expect('ended');
    $server->program->expect('ended');
    unlink("$root/go");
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

$server = new Served(str_replace('use phasync\Http\Handler;', 'ini_set("session.save_path", __DIR__);', recipe('classic', 'http')));
echo ($first = fetch($server->url, '/'))[2], "\n", fetch($server->url, '/?name=Ann', with_cookies(cookies_of($first)))[2], "\n", $server->stop();
?>
--EXPECT--
200 504 Answered at the timeout of 1 s, and goes on
200 504 Answered at the timeout of 1 s, and goes on
handled a in boot 1, use 1
handled b in boot 1, use 1
handled c in boot 1, use 1
handled d in boot 2, use 1
handled e in boot 3, use 1
handled 1, handled 2, handled 3
KEPT handler, KEPT handler
Visit 1 of a stranger
Visit 2 of Ann
