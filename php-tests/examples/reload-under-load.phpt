--TEST--
SIGHUP replaces the workers of the example server, and not one request is lost
--FILE--
<?php
require __DIR__ . '/../support/http.php';

[$server, $address] = start_example('http-server', '2');
wait_until(fn () => count(children_of($server->id)) === 2);

$good = 0;
$lost = [];
phasync::run(function () use ($server, $address, &$good, &$lost) {
    $done = false;
    // No client tries a request twice. Some keep their connection, and some open one for each request.
    $client = function (string $path, bool $keep) use ($address, &$done, &$good, &$lost) {
        for ($connection = null; !$done; usleep($keep ? 0 : 2000)) {
            $reply = reply(ask($connection ??= connect($address), $path));
            str_starts_with($reply, '200 ') ? $good++ : $lost[] = $reply;
            $connection = $keep && !str_contains($reply, '(last)') && $reply !== 'closed' ? $connection : null;
        }
    };
    foreach (['/', '/', '/', '/sleep?ms=30', '/spin?ms=2'] as $path) {
        phasync::go($client, [$path, true]);
        phasync::go($client, [$path, false]);
    }
    for ($reloads = 0; $reloads < 3; $reloads++) {
        $old = children_of($server->id);
        $server->signal(SIGHUP);
        wait_until(fn () => array_filter($old, is_running(...)) === []);
        wait_until(fn () => count(children_of($server->id)) === 2);
    }
    $done = true;
});
echo $good > 30 ? 'served' : "only $good served", ', lost: ', json_encode($lost), "\n";
$server->signal(SIGINT);
echo 'exit code ', $server->finish(), "\n", $server->said;
?>
--EXPECTF--
served, lost: []
exit code 0
Listening on %s
