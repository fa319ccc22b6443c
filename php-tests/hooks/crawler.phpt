--TEST--
examples/crawler.php fetches the pages of one site, several at a time
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

function crawl(string ...$arguments): void
{
    $process = proc_open(php_command(__DIR__ . '/../../examples/crawler.php', ...$arguments), [1 => ['pipe', 'w'], 2 => ['redirect', 1]], $pipes);
    $lines = explode("\n", trim(stream_get_contents($pipes[1])));
    sort($lines);
    echo implode("\n", $lines), "\nstatus ", proc_close($process), "\n";
}

phasync::run(function () {
    [$server, $address] = listen();
    [$elsewhere, $otherAddress] = listen();
    $site = phasync::go(function () use ($server, $address, $otherAddress) {
        $links = ['/a', '/b#part', '/a', '/', "http://$address/c", "http://$otherAddress/d", "//$otherAddress/e"];
        $home = fn () => str_pad(implode(array_map(fn ($link) => "<a href=\"$link\">", $links)), 500);
        answer_http(stream_socket_accept($server), $home);
        serve_together($server, 3);
        serve_http($server, fn ($path) => $path === '/' ? $home() : "HTTP/1.1 404 Not Found\r\n\r\n");
    });
    crawl("http://$address");
    crawl("http://$address/", '2');
    crawl('nonsense');
    phasync::cancel($site);
    echo 'left the site: ', json_encode((bool) @stream_socket_accept($elsewhere, 0)), "\n";
});
?>
--EXPECT--
/ 500 bytes
/a 2 bytes
/b 2 bytes
/c 2 bytes
status 0
/ 500 bytes
/a failed
status 1
Usage: crawler.php URL [MOST_PAGES]
status 2
left the site: false
