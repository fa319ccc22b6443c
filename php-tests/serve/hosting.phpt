--TEST--
Sites, the user, the health check, files that a page names, hints, precompressed files, and settings from the environment
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

$top = site([
    'main/index.php' => 'echo "main";', 'blog/index.php' => 'echo "blog ", basename($_SERVER["DOCUMENT_ROOT"]);', 'blog/a.txt' => 'of the blog',
    'main/who.php' => 'echo json_encode([posix_getpwuid(posix_geteuid())["name"] === $_GET["user"], getenv("USER") === $_GET["user"] || posix_getuid() === fileowner(__FILE__), in_array(0, [posix_getuid(), posix_getgid(), ...posix_getgroups()])]);',
    'main/send.php' => 'header("Content-Type: a/b"); header("Content-Disposition: attachment"); header("$_GET[h]: $_GET[f]"); isset($_GET["length"]) && header("Content-Length: 10");',
    'main/hint.php' => 'setcookie("a", "b"); header("Link: </a.css>; rel=preload"); headers_send(103); echo "page";',
    'main/busy.php' => 'while (!file_exists(__DIR__ . "/free")) usleep(1000);',
    'main/set/.htaccess' => "php_value precision 5\nphp_flag display_errors off\nphp_value user_agent 'a \"b\" \${HOME} \\ ;c'\nphp_value disable_functions strlen\n<Files b.php>\nphp_value precision 7\n</Files>",
    'main/set/a.php' => $settings = 'echo json_encode(array_map(ini_get(...), ["precision", "display_errors", "user_agent", "disable_functions"]));', 'main/set/b.php' => $settings,
    'main/size.php' => 'echo strlen(file_get_contents("php://input"));',
    'main/a.js' => 'plain', 'main/a.js.br' => 'brotli', 'main/a.js.gz' => 'gzip', 'main/b.js' => 'new', 'main/b.js.gz' => 'stale',
    'private/a b.txt' => '0123456789', 'secret.txt' => 'SECRET',
]);
touch("$top/main/a.js", time() - 5);
touch("$top/main/b.js.gz", time() - 5);
symlink('../secret.txt', "$top/private/out");
$user = unprivileged();
putenv("PHASYNC_SITE=Blog.test=$top/blog, *.blogs.test=$top/blog");
putenv('PHASYNC_HEALTH=/ignored');
$server = new Served("$top/main", '--user', $user, '--health', '/healthz', '--sendfile', "$top/private", '--max-concurrency', '1', '--max-queue', '0');
array_map(putenv(...), ['PHASYNC_SITE', 'PHASYNC_HEALTH']);

say(implode(', ', array_map(fn ($host) => $server->curl('/a.txt', "-HHost: $host") . ' ' . $server->curl('/', "-HHost: $host"), ['other.test', 'BLOG.test.:80', 'a.blogs.test', 'a.b.blogs.test'])));
say($server->get("/who.php?user=$user"));
say($server->get('/set/a.php') . "\n" . $server->get('/set/b.php'));

foreach ([['X-Sendfile', "$top/private/a b.txt"], ['X-Accel-Redirect', '/private/a%20b.txt'], ['X-Accel-Redirect', '/a%20b.txt?x'], ['X-Sendfile', "$top/private/../secret.txt"], ['X-Accel-Redirect', '/private/out'], ['X-Sendfile', 'index.php']] as [$name, $file]) {
    $format = '|%{http_code} %{content_type} %header{content-disposition}%header{x-sendfile}%header{x-accel-redirect}';
    $target = "/send.php?h=$name&f=" . urlencode($file);
    say(strtr($server->curl($target, '-w', $format) . ', ' . $server->curl("$target&length", '-r2-4'), ["\n" => '']));
}

foreach ([['--http2-prior-knowledge'], ['-HSec-Fetch-Mode: navigate'], ['--http1.1']] as $options) {
    say(implode('|', array_map(trim(...), preg_grep('/^(HTTP|link|set-cookie|page)/i', explode("\n", $server->curl('/hint.php', '-i', ...$options))))));
}
foreach (['/a.js gzip,br', '/a.js br;q=0,gzip', '/a.js identity', '/b.js gzip'] as $case) {
    [$target, $codings] = explode(' ', $case);
    say(rtrim($server->curl($target, "-HAccept-Encoding: $codings", '-w', ' %{content_type} %header{content-encoding} %header{vary}')));
}

say($server->get('/healthz') . ', ' . $server->get('/ignored'));
$busy = $server->ask('/busy.php');
wait_until(fn () => $server->get('/healthz?a') !== '200 OK');
say('with no room: ' . implode(', ', array_map($server->get(...), ['/healthz', '/', '/a.js'])));
touch("$top/main/free");
reply($busy);
reply($open = $server->ask('/healthz'));
$server->program->said = '';
$server->program->signal(SIGQUIT);
wait_until(function () use ($open, &$last) { return ($last = reply(ask($open, '/healthz'))) !== '200 OK'; });
fclose($open);
fclose($busy);
say("draining: $last, and exit code " . $server->program->finish());
echo preg_replace('/^\S+ \S+ /m', '', str_replace($top, '', $server->program->said));

$server = new Program(Program::command('-dpost_max_size=40M', COMMAND, 'serve', "$top/main", '--listen', '0', '--workers', '1'));
$url = $server->expect('Listening on (\S+)');
say('warns of root: ' . json_encode(str_contains($server->said, 'pages run as root') === (posix_geteuid() === 0)));
say(implode(', ', array_map(fn ($size) => rtrim(fetch($url, '/size.php', [CURLOPT_CUSTOMREQUEST => 'PUT', CURLOPT_POSTFIELDS => str_repeat('x', $size)])[2]), [40 << 20, (40 << 20) + 1])));
$server->signal(SIGTERM);
$server->finish();
?>
--EXPECT--
main main, of the blog blog blog, of the blog blog blog, main main
200 [true,true,false]
200 ["5","0","a \"b\" ${HOME} \\ ;c",""]
200 ["7","0","a \"b\" ${HOME} \\ ;c",""]
0123456789|200 a/b attachment, 234
0123456789|200 a/b attachment, 234
0123456789|200 a/b attachment, 234
Not Found|404 text/plain; charset=utf-8 , Not Found
Not Found|404 text/plain; charset=utf-8 , Not Found
Not Found|404 text/plain; charset=utf-8 , Not Found
HTTP/2 103|link: </a.css>; rel=preload|HTTP/2 200|set-cookie: a=b|link: </a.css>; rel=preload|page
HTTP/1.1 103 Early Hints|Link: </a.css>; rel=preload|HTTP/1.1 200 OK|Set-Cookie: a=b|Link: </a.css>; rel=preload|page
HTTP/1.1 200 OK|Set-Cookie: a=b|Link: </a.css>; rel=preload|page
brotli text/javascript; charset=utf-8 br Accept-Encoding
gzip text/javascript; charset=utf-8 gzip Accept-Encoding
plain text/javascript; charset=utf-8
new text/javascript; charset=utf-8
200 OK, 200 main
with no room: 503 Service Unavailable, 503 Service Unavailable, 200 plain
draining: 503 Service Unavailable (last), and exit code 0
A reply names /private/../secret.txt, which is no file under --sendfile
A reply names /private/out, which is no file under --sendfile
A reply names index.php, which is no file under --sendfile
warns of root: true
41943040, Payload Too Large
