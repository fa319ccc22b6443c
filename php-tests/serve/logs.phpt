--TEST--
Logs have one line for each request, and only a trusted proxy is believed
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$app = 'return fn (Request $request) => match ($request->path) {
    "/throw" => throw new Exception($request->header("user-agent")),
    "/warn" => new Response(@$quiet . $loud),
    default => new Response($request->ip() . " " . $request->scheme() . " " . explode(":", $request->peer())[0]),
};';
$directory = new_directory();
$forwarded = "X-Forwarded-For: 192.0.2.9, 192.0.2.1, 10.0.0.1\r\nX-Forwarded-Proto: https\r\n";
$visit = function (Served $server) use ($forwarded) {
    say(reply($server->send("GET /?\"\\ HTTP/1.1\r\nHost: a\r\nReferer: r\r\n{$forwarded}X_Forwarded_For: 192.0.2.7\r\n\r\n")));
    reply($server->send("GET /throw?\u{2028} HTTP/1.1\r\nHost: a\r\nUser-Agent: a\tb\xff\u{85}\r\n\r\n"));
    $server->raw("GET /\x1b[2J\n HTTP/1.1\r\n\r\n");
    $server->get('/warn');
};

$server = new Served($app, '--access-log', "$directory/access", '--error-log', "$directory/errors");
$visit($server);
rename("$directory/access", "$directory/rotated");
[$old] = $server->workers();
$server->program->signal(SIGHUP);
wait_until(fn () => !is_running($old));
$server->get('/after');
echo $server->stop(), file_get_contents("$directory/rotated"), "--\n", file_get_contents("$directory/access");
echo strtr(preg_replace('/^    .*\n/m', '', file_get_contents("$directory/errors")), "\xff", '?');

$server = new Served($app, '--access-log=-', '--log-format', 'json', '--trusted-proxy', '10.0.0.0/8,::1', '--trusted-proxy', '127.0.0.1');
$visit($server);
$lines = explode("\n", rtrim($server->stop()));
usort($lines, fn ($a, $b) => str_contains($a, '"pid"') <=> str_contains($b, '"pid"'));
foreach ($lines as $line) {
    $entry = json_decode($line, true, flags: JSON_THROW_ON_ERROR);
    abs(strtotime($entry['time']) - time()) < 600 || say("wrong time in $line");
    say(json_encode(array_diff_key($entry, array_flip(['time', 'pid', 'seconds', 'trace'])), JSON_UNESCAPED_SLASHES));
}
?>
--EXPECTF--
200 127.0.0.1 http 127.0.0.1
127.0.0.1 - - [%d/%s/%d:%d:%d:%d +0000] "GET /?\x22\x5C HTTP/1.1" 200 24 "r" "-" %f
127.0.0.1 - - [%s] "GET /throw?\xE2\x80\xA8 HTTP/1.1" 500 22 "-" "a\x09b\xFF\xC2\x85" %f
127.0.0.1 - - [%s] "- - HTTP/1.1" 400 12 "-" "-" %f error=InvalidRequestLine
127.0.0.1 - - [%s] "GET /warn HTTP/1.1" 200 0 "-" "-" %f
--
127.0.0.1 - - [%s] "GET /after HTTP/1.1" 200 24 "-" "-" %f
%sZ [%d] GET /throw?\xE2\x80\xA8 from 127.0.0.1: Exception: a\x09b?\xC2\x85 in %s/app.php:2
%sZ [%d] Warning: Undefined variable $loud in %s/app.php:3
200 192.0.2.1 https 127.0.0.1
{"client":"192.0.2.1","host":"a","method":"GET","target":"/?\"\\","protocol":"HTTP/1.1","status":200,"bytes":25,"referer":"r","agent":""}
{"client":"127.0.0.1","host":"a","method":"GET","target":"/throw?\u2028","protocol":"HTTP/1.1","status":500,"bytes":22,"referer":"","agent":"a\tb\ufffd\u0085"}
{"client":"127.0.0.1","host":"","method":"-","target":"-","protocol":"HTTP/1.1","status":400,"bytes":12,"referer":"","agent":"","error":"InvalidRequestLine"}
{"client":"127.0.0.1","host":"test","method":"GET","target":"/warn","protocol":"HTTP/1.1","status":200,"bytes":0,"referer":"","agent":""}
{"message":"Exception: a\tb\ufffd\u0085 in %s/app.php:2","client":"127.0.0.1","method":"GET","target":"/throw?\u2028"}
{"message":"Warning: Undefined variable $loud in %s/app.php:3"}
