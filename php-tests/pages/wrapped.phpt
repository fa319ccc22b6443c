--TEST--
A handler that wraps a page gets a Response, also once the page has flushed
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

$await = 'while (!file_exists(__DIR__ . "/$_GET[until]")) usleep(1000);';
$root = site([
    'a.txt' => 'file', 'plain.php' => 'echo "plain";',
    'flush.php' => "header('X-Own: 1'); while (ob_get_level()) ob_end_flush(); echo 'one '; flush(); $await echo 'two';",
    'finish.php' => "echo 'done'; fastcgi_finish_request(); while (!file_exists(__DIR__ . '/seen')) clearstatcache(); unlink(__DIR__ . '/seen');",
    'long.php' => 'for ($i = 0; $i < 300; ++$i) echo str_repeat("x", 10_000);',
    'short.php' => 'header("Content-Length: 10"); echo "abc";',
    'stays.php' => 'ignore_user_abort(true); while (!connection_aborted()) { echo str_repeat("x", 5000); flush(); usleep(1000); } file_put_contents(__DIR__ . "/stayed", "");',
    'counts.php' => 'echo "a"; flush(); echo "b"; flush(); file_put_contents(__DIR__ . "/count", "+", FILE_APPEND);',
]);
foreach (['isolate', 'process'] as $isolation) {
    $server = new Served("\$pages = Handler::directory('$root', '$isolation');
        return function (Request \$request) use (\$pages) {
            \$response = \$pages(\$request);
            return \$request->query === 'other' ? new Response('other') : \$response->withHeaders(['X-Wrapper' => 'yes']);
        };");
    $get = fn (string $target, string ...$options) => $server->curl($target, '-w', '|%{http_code} %header{x-wrapper}', ...$options);
    say(implode(', ', [$get('/a.txt'), $get('/plain.php'), $get('/long.php', '-o/dev/null'), strlen($server->curl('/long.php')), $get('/counts.php', '-I', '-o/dev/null'), $get('/counts.php?other')]));

    $client = $server->ask("/flush.php?until=$isolation");
    $start = stream_get_line($client, 4096, 'one ');
    touch("$root/$isolation");
    say(json_encode([str_contains($start, 'X-Own: 1'), str_contains($start, 'X-Wrapper: yes'), str_contains(stream_get_line($client, 4096, "\r\n0\r\n"), 'two')]));
    say($get('/finish.php'));
    file_put_contents("$root/seen", '');
    say(json_encode(str_contains($get('/short.php'), 'exit code 18')));
    fgets($client = $server->ask('/stays.php'));
    fclose($client);
    wait_until(fn () => @unlink("$root/stayed"));
    wait_until(fn () => @file_get_contents("$root/count") === '++' && !file_exists("$root/seen"));
    unlink("$root/count");
    echo implode(preg_replace('/^.*(The page .*) in .*/', '$1', preg_grep('/^\d/', preg_split('/^/m', $server->stop()))));
}
?>
--EXPECT--
file|200 yes, plain|200 yes, |200 yes, 3000000, |200 yes, other|200 
[true,true,true]
done|200 yes
true
The page has ended in the middle of its reply
file|200 yes, plain|200 yes, |200 yes, 3000000, |200 yes, other|200 
[true,true,true]
done|200 yes
true
The page has ended in the middle of its reply
