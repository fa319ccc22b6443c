--TEST--
Pages beside a worker's own handlers: sessions, constants and headers
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

$root = site([
    'constant.php' => 'define("OWNER", "page"); error_log("defined"); while (!file_exists(__DIR__ . "/done")) usleep(1000); echo OWNER, constant("OWNER");',
    'headers.php' => 'header("X-A: old"); header("x-a: older", false); header("X-B: kept");',
    'session.php' => 'session_save_path(__DIR__); echo json_encode(session_start());',
]);
$server = new Served('$pages = Handler::directory(' . var_export($root, true) . ');' . <<<'PHP'
    return function (Request $request) use ($pages) {
        try {
            return match ($request->path) {
                '/session' => Response::json(session_start()),
                '/define' => Response::json(define('OWNER', 'worker')),
                '/constant' => new Response(constant('OWNER')),
                default => $pages($request)->withHeaders(['X-A' => 'new']),
            };
        } catch (LogicException $error) {
            return new Response($error->getMessage());
        }
    };
    PHP);
say($server->get('/session'));
say($server->get('/session.php'));
say(implode(', ', preg_grep('/^X-[AB]/i', fetch($server->url, '/headers.php')[1])));

$page = $server->ask('/constant.php');
$server->program->expect('defined');
say($server->get('/define'));
touch("$root/done");
say(reply($page) . ', ' . $server->get('/constant'));
echo $server->stop();
?>
--EXPECT--
200 session_start() outside a page would give all visitors one session. Run this code with Handler::classic()
200 true
X-B: kept, X-A: new
200 true
200 pagepage, 200 worker
