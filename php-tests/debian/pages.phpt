--TEST--
Small pages that overlap get the status, headers and body that nginx and PHP-FPM give them
--FILE--
<?php
require __DIR__ . '/../support/Fpm.php';

$root = site([
    'lib.php' => <<<'PHP'
        function pause() { usleep(random_int(1000, 20000)); }
        function show(...$values) { pause(); foreach ($values as $value) echo var_export($value, true), "\n"; }
        class Noisy { function __construct(public $name, public $other = null) {} function __destruct() { echo "[$this->name]"; } }
        PHP,
    'index.php' => <<<'PHP'
        require 'lib.php';
        $names = 'SCRIPT_NAME SCRIPT_FILENAME PHP_SELF PATH_INFO REQUEST_URI DOCUMENT_URI DOCUMENT_ROOT QUERY_STRING REQUEST_METHOD '
            . 'CONTENT_TYPE CONTENT_LENGTH SERVER_PROTOCOL REQUEST_SCHEME HTTPS GATEWAY_INTERFACE REMOTE_ADDR SERVER_ADDR SERVER_NAME '
            . 'PHP_AUTH_USER PHP_AUTH_PW PHP_AUTH_DIGEST HTTP_HOST HTTP_X_USER HTTP_PROXY HTTP_COOKIE HTTP_X_FORWARDED_FOR argv';
        pause();
        foreach (explode(' ', $names) as $name) echo "$name ", json_encode($_SERVER[$name] ?? null), "\n";
        show(getenv('REQUEST_URI'), PHP_SAPI === 'cli', php_sapi_name() === PHP_SAPI, defined('STDIN'), getcwd(), array_keys(get_defined_vars()) === array_keys($GLOBALS));
        show(abs($_SERVER['REQUEST_TIME'] - time()) < 100, isset($argv), get_included_files(), debug_backtrace(), ob_get_level());
        show(array_map('ini_get', ['memory_limit', 'max_execution_time', 'output_buffering', 'html_errors']));
        PHP,
    'sub/index.php' => 'usleep(5000); echo $_SERVER["SCRIPT_NAME"], getcwd(), file_get_contents("note.txt"), require "part.php"; chdir(".."); usleep(5000); echo getcwd(), require "part.php";',
    'sub/note.txt' => 'a note', 'sub/part.php' => 'return "inner";', 'part.php' => 'return "outer";',
    'input.php' => <<<'PHP'
        require 'lib.php';
        show($_GET, $_POST, $_COOKIE, $_REQUEST, md5(file_get_contents('php://input')), strlen(file_get_contents('php://input')));
        show(filter_input(INPUT_GET, 'n', FILTER_VALIDATE_INT), filter_input_array(INPUT_POST), filter_input(INPUT_COOKIE, 'a'), filter_input(INPUT_SERVER, 'REQUEST_URI'));
        $_GET['n'] = 'changed';
        show(filter_input(INPUT_GET, 'n'), $_GET, $_REQUEST, getallheaders()['X-User'] ?? null, error_get_last()['message'] ?? null);
        PHP,
    'upload.php' => <<<'PHP'
        require 'lib.php';
        foreach ($_FILES as $file) {
            pause();
            show(array_diff_key($file, ['tmp_name' => 1]), is_uploaded_file($file['tmp_name']), $file['error'] ?: md5_file($file['tmp_name']));
            $file['error'] || show(move_uploaded_file($file['tmp_name'], $to = tempnam(sys_get_temp_dir(), 'up')), unlink($to), is_uploaded_file($file['tmp_name']));
        }
        show($_POST, is_uploaded_file(__FILE__), file_get_contents('php://input'));
        PHP,
    'headers.php' => <<<'PHP'
        require 'lib.php';
        header("X-User: $_GET[n]"); header('X-Two: a'); pause(); header('X-Two: b', false); header('X-Gone: 1'); header_remove('X-Gone');
        setcookie('n', $_GET['n'], ['path' => '/', 'httponly' => true, 'samesite' => 'Lax']); setrawcookie('raw', 'a%20b');
        header_register_callback(fn() => header("X-Late: $_GET[n]"));
        match ($_GET['n'] % 6) {
            0 => header('Location: /elsewhere'), 1 => http_response_code(418), 2 => header('HTTP/1.1 404 Nothing Here'),
            3 => header('Status: 410 Gone'), 4 => header('Content-Type: text/plain'), 5 => header('WWW-Authenticate: Basic'),
        };
        show(headers_list(), http_response_code(), headers_sent());
        ob_end_flush();
        show(headers_sent($file, $line), $file, $line);
        header('X-Too: late');
        PHP,
    'output.php' => <<<'PHP'
        require 'lib.php';
        ob_start(fn($text) => strtoupper($text)); echo "open $_GET[n] "; pause();
        file_put_contents('php://output', "stream $_GET[n] "); flush(); pause();
        ob_start(); echo 'dropped'; pause(); ob_end_clean();
        show(ob_get_level(), ob_list_handlers());
        echo str_repeat("line $_GET[n]\n", 20000); readfile('sub/note.txt');
        PHP,
    'rewrite.php' => 'output_add_rewrite_var("user", $_GET["n"]); usleep(5000); echo "<form action=\"a.php\"></form>";',
    'finish.php' => 'header("X-User: $_GET[n]"); echo "before"; usleep(5000); fastcgi_finish_request(); echo "after"; usleep(5000); header("X-No: 1");',
    'length.php' => 'header("Content-Length: 5"); echo "12345"; ob_end_flush(); flush(); usleep(5000);',
    'settings.php' => <<<'PHP'
        require 'lib.php';
        show(ini_get('precision'), date_default_timezone_get(), error_reporting(), getenv('WHO'), session_name(), ignore_user_abort());
        ini_set('precision', $_GET['n'] % 10 + 3); date_default_timezone_set(['Asia/Tokyo', 'Europe/Oslo'][$_GET['n'] % 2]);
        error_reporting($_GET['n']); putenv("WHO=$_GET[n]"); session_name("S$_GET[n]"); ignore_user_abort(true); mt_srand($_GET['n']);
        set_time_limit(100 + $_GET['n']); ini_set('memory_limit', (100 + $_GET['n']) . 'M'); ini_set('html_errors', $_GET['n'] % 2);
        pause();
        show((string) M_PI, date('c', 0), error_reporting(), getenv('WHO'), getenv()['WHO'], session_name(), mt_rand(), connection_status());
        show(array_map('ini_get', ['max_execution_time', 'memory_limit', 'html_errors']), shell_exec('echo $WHO'));
        ini_restore('memory_limit'); putenv('WHO');
        show(ini_get('memory_limit'), getenv('WHO'));
        PHP,
    'end.php' => <<<'PHP'
        require 'lib.php';
        $first = new Noisy('first'); $second = new Noisy('second'); $cycle = new Noisy('cycle'); $cycle->other = $cycle;
        register_shutdown_function(function ($word) { pause(); echo "{shutdown $word}"; register_shutdown_function(fn() => print '{later}'); }, $_GET['how']);
        ob_start(fn($text) => "<$text>");
        function deep($fn) { $local = new Noisy('local'); try { $fn(); } catch (Throwable $error) { echo 'caught'; throw $error; } finally { echo 'finally'; } }
        pause();
        match ($_GET['how']) {
            'return' => null,
            'exit' => deep(fn() => exit('bye')),
            'status' => deep(fn() => exit(3)),
            'callback' => deep(fn() => array_map(fn() => die(), [1])),
            'generator' => deep(function () { foreach ((function () { yield 1; exit; })() as $_); }),
            'fiber' => deep(fn() => (new Fiber(fn() => exit('fiber')))->start()),
            'shutdown' => [register_shutdown_function(fn() => exit('stop')), register_shutdown_function(fn() => print 'never')],
            'destructor' => deep(fn() => new class { function __destruct() { exit('gone'); } } && false),
            'handled' => [set_exception_handler(function ($error) { pause(); echo "handler {$error->getMessage()}"; }), deep(fn() => throw new Exception('it'))],
        };
        echo 'end';
        PHP,
    'fail.php' => <<<'PHP'
        ini_set('display_errors', $_GET['show']);
        register_shutdown_function(fn() => print 'shutdown ' . json_encode(error_get_last()));
        class Quiet { function __destruct() { echo 'destructor'; } }
        $object = new Quiet();
        usleep(5000);
        echo 'before', $undefined;
        match ($_GET['how']) {
            'throw' => throw new LogicException('<b>'),
            'user' => trigger_error('No', E_USER_ERROR),
            'parse' => require 'broken.php',
            'missing' => require 'missing.php',
        };
        PHP,
    'late.php' => <<<'PHP'
        class Late { static $one; function __destruct() { session_start(['use_cookies' => 0]); echo $_SESSION['n'] ?? 'none'; $_SESSION['n'] = 'written'; ob_start(); echo ' late'; } }
        session_save_path(__DIR__ . '/sessions'); session_id('late' . md5($_SERVER['SERVER_SOFTWARE'] . $_GET['round'])); Late::$one = new Late();
        if (!class_exists('Alias', false)) { class_alias('Late', 'Alias'); echo 'aliased '; }
        putenv('PATH=/changed'); echo getenv('PATH'), ' ';
        PHP,
    'broken.php' => 'if (',
    'session.php' => <<<'PHP'
        require 'lib.php';
        session_save_path(__DIR__ . '/sessions'); session_id("user$_GET[n]" . md5($_SERVER['SERVER_SOFTWARE'] . $_GET['round']));
        show(session_status(), isset($_SESSION));
        session_start(['cache_limiter' => '', 'use_cookies' => 0]); $_SESSION['user'] = $_GET['n']; pause(); session_write_close();
        session_start(); show($_SESSION, session_status(), session_encode());
        PHP,
    'handler.php' => <<<'PHP'
        require 'lib.php';
        session_set_save_handler(new class extends SessionHandler {
            function read($id): string { pause(); return 'n|i:' . $_GET['n'] . ';'; }
            function write($id, $data): bool { pause(); file_put_contents(__DIR__ . "/sessions/written$_GET[n]", $data); return true; }
        });
        session_save_path(__DIR__ . '/sessions'); session_start(); $_SESSION['more'] = 1; show($_SESSION, ini_get('session.save_handler'));
        PHP,
    'sessions/.keep' => '',
    'declare.php' => <<<'PHP'
        declare(strict_types=1);
        namespace App;
        require_once 'lib.php';
        show(function_exists('helper'), class_exists('Part'), class_exists(Late::class), function_exists('App\hoisted'), defined('USER'), \defined('App\ONE'));
        define('USER', $_GET['n']); const ONE = 1, TWO = ONE + 1;
        function hoisted() { static $calls = 0; return [USER, ++$calls, TWO, constant('USER'), Late::$user]; }
        class Late implements \Countable { static $user; function count(): int { return 1; } }
        Late::$user = USER;
        if ($_GET['n'] % 2) { require_once 'declared.php'; show(require_once 'declared.php', helper(), new \Part(), $GLOBALS['runs']); }
        if (!function_exists('App\maybe')) { function maybe() { return 'maybe'; } echo 'declared'; }
        pause();
        show(hoisted(), hoisted(), maybe(), function_exists('helper'), get_defined_constants(true)['user'], @define('USER', 2));
        PHP,
    'declared.php' => 'function helper() { return USER; } class Part extends ArrayObject {} class_alias("Part", "Piece"); @$runs++;',
    'style.css' => 'a {}',
]);
$many = implode('&', array_map(fn($i) => "v$i=1", range(1, 1100)));
$requests = [
    '/', '/a/b?c=d', '/index.php/x/y%20z?q', '/sub/', '/sub/index.php/more', '/finish.php?n=1', '/length.php', '/late.php?round=ROUND',
    ['/', [CURLOPT_USERPWD => 'user:pass', CURLOPT_HTTPHEADER => ['X-User: a', 'Proxy: b', 'X_Forwarded_For: c', 'Cookie: a=1']]],
    ['/', [CURLOPT_HTTPHEADER => ['Authorization: Digest realm="a"'], CURLOPT_POSTFIELDS => 'a=1']],
    ['/', [CURLOPT_NOBODY => true]],
    ['/input.php?n=x&a[]=1&a[b.c]=2&d.e=+%00', [CURLOPT_POSTFIELDS => '{"a":1}', CURLOPT_HTTPHEADER => ['Content-Type: application/json']]],
    ['/input.php', [CURLOPT_POSTFIELDS => 'a=1', CURLOPT_CUSTOMREQUEST => 'PUT']],
    ['/input.php', [CURLOPT_POSTFIELDS => 'a=chunked', CURLOPT_HTTPHEADER => ['Transfer-Encoding: chunked']]],
    ['/input.php', [CURLOPT_POSTFIELDS => $many]],
    ['/input.php', [CURLOPT_POSTFIELDS => str_repeat('a', 9 << 20)]],
    ['/input.php', [CURLOPT_POSTFIELDS => str_repeat('b', 1 << 20), CURLOPT_HTTPHEADER => ['Content-Type: text/plain']]],
    ['/upload.php', [CURLOPT_POSTFIELDS => ['big' => new CURLStringFile(str_repeat('x', 3 << 20), 'big.bin')]]],
];
foreach (['return', 'exit', 'status', 'callback', 'generator', 'fiber', 'shutdown', 'destructor', 'handled'] as $how) {
    $requests[] = "/end.php?how=$how";
}
foreach (['throw', 'user', 'parse', 'missing'] as $how) {
    array_push($requests, "/fail.php?how=$how&show=1", "/fail.php?how=$how&show=0");
}
foreach (range(1, 12) as $n) {
    $file = new CURLStringFile(str_repeat("$n", $n * 30000), "dir/$n.txt", 'text/plain');
    $requests[] = ["/input.php?n=$n", [CURLOPT_POSTFIELDS => "p[]=$n&n=post", CURLOPT_COOKIE => "a=$n; b[x]=%20", CURLOPT_HTTPHEADER => ["x-user: $n"]]];
    $requests[] = ['/upload.php', [CURLOPT_POSTFIELDS => ['file' => $file, 'n' => $n]]];
    foreach (['headers', 'output', 'rewrite', 'settings', 'session', 'handler', 'declare'] as $page) {
        $requests[] = "/$page.php?n=$n&round=ROUND";
    }
}

$fpm = new Fpm($root);
$varying = ['/PHPSESSID=\w+/', '~ in <b>\S+</b> on line <b>(?=0</b>)~'];
foreach (['isolate', 'process'] as $isolation) {
    $server = new Served($root, '--isolation', $isolation);
    foreach ([1, 2] as $round) {
        $named = [];
        foreach ($requests as $index => $request) {
            $named["$index " . ((array) $request)[0]] = is_array($request) ? $request : str_replace('ROUND', "$isolation$round", $request);
        }
        $theirs = fetch_all($fpm->url, $named);
        array_map('unlink', glob("$root/sessions/written*"));
        $agree = compare_replies($theirs, fetch_all($server->url, $named), $varying);
        echo "$isolation, round $round: $agree of ", count($named), ' agree, ', file_get_contents("$root/sessions/written7"), "\n";
    }
    echo $server->stop();
}
?>
--EXPECT--
isolate, round 1: 143 of 143 agree, n|i:7;more|i:1;
isolate, round 2: 143 of 143 agree, n|i:7;more|i:1;
process, round 1: 143 of 143 agree, n|i:7;more|i:1;
process, round 2: 143 of 143 agree, n|i:7;more|i:1;
