--TEST--
opcache_reset() and a full OPcache give pages a new cache, and lose no request
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

const SETTINGS = ['opcache.validate_timestamps=0', 'opcache.memory_consumption=32', 'opcache.interned_strings_buffer=4'];

function release(string $root, int $number): void
{
    put_file("$root/index.php", "require 'Part.php'; echo '$number ', Part::NUMBER;");
    put_file("$root/Part.php", "class Part { const NUMBER = $number; }");
}

function new_site(): string
{
    $root = site([
        'reset.php' => 'echo json_encode(@opcache_reset());',
        'cache-has.php' => 'require "Part.php"; echo json_encode(opcache_is_script_cached("Part.php"));',
        'long.php' => 'error_log("began"); while (!file_exists("go")) usleep(5000); require "Part.php"; echo Part::NUMBER;
            file_put_contents("value.inc", "<?php return \'new\';"); opcache_invalidate("value.inc", true);',
        'value.php' => 'echo require "value.inc";',
        'value.inc' => '<?php return "old";',
        'cache-fill.php' => '$hasRoom = fn($status) => !$status["cache_full"] && !$status["restart_pending"];
            for ([$n, $size] = [0, 4 << 20]; $n < 200 && $hasRoom(opcache_get_status(false)); $n++) {
                file_put_contents($file = "big" . ($_GET["as"] ?? $n) . ".inc", "<?php return \'$n" . str_repeat("x", $size) . "\';");
                opcache_invalidate($file, true);
                require $file;
                $size >>= opcache_is_script_cached($file) ? 0 : 1;
            }
            echo $n < 200 ? "full" : "roomy";',
        'cache-status.php' => 'echo json_encode(array_values(array_slice(opcache_get_status(false), 0, 3)));',
    ]);
    release($root, 1);
    return $root;
}

/** Waits until pages are cached again, and no more than $left of the workers in $old still run. */
function await_cache(Served $server, array $old, int $left = 0): void
{
    wait_until(fn() => count(array_filter($old, is_running(...))) <= $left);
    wait_until(fn() => $server->get('/cache-status.php') === '200 [true,false,false]' && $server->get('/cache-has.php') === '200 true');
}

function replies(Served $server): string
{
    $replies = fetch_all($server->url, array_fill(0, 8, '/'));
    return implode(', ', array_unique(array_map(fn($reply) => "$reply[0] $reply[2]", $replies)));
}

foreach (['isolate', 'process'] as $isolation) {
    say($isolation);
    $server = Served::with(SETTINGS, $root = new_site(), '--workers=2', '--drain=0.1', "--isolation=$isolation");
    replies($server);
    $replaced = fn() => $isolation === 'isolate' ? $server->workers() : [];
    $old = $replaced();
    release($root, 2);
    say('before the reset: ' . replies($server));
    $long = $server->ask('/long.php');
    $server->program->expect('began');
    say('reset: ' . $server->get('/reset.php') . ', then ' . replies($server));
    if ($isolation === 'isolate') {
        say($server->program->expect('] (OPcache.*)'));
        $seen = [];
        for ($tries = 0; $tries < 1000 && ($tries < 10 || count(array_filter($old, is_running(...))) > 1); $tries++) {
            $seen[replies($server)] = true;
        }
        await_cache($server, $old, 1);
        say('meanwhile: ' . implode('; ', array_keys($seen)) . ', and the value is ' . $server->get('/value.php'));
    }
    touch("$root/go");
    say('a page from before: ' . substr(reply($long), 0, 5) . ', and the value is ' . $server->get('/value.php'));
    await_cache($server, $old);
    $old = $replaced();
    release($root, 3);
    say('again: ' . $server->get('/reset.php') . ', then ' . replies($server));
    await_cache($server, $old);

    $old = $replaced();
    say('with waste: ' . fetch($server->url, '/cache-fill.php?as=same')[2]);
    $isolation === 'isolate' && say($server->program->expect('] (OPcache was.*)'));
    await_cache($server, $old);
    say(replies($server));
    $server->stop();
}

$server = Served::with([...SETTINGS, "opcache.restrict_api=$root/cache-"], $root);
say('restricted: ' . $server->get('/reset.php'));
$workers = [];
foreach ([1, 2] as $_) {
    await_cache($server, $workers);
    $workers = $server->workers();
    say('without waste: ' . fetch($server->url, '/cache-fill.php')[2] . ', ' . $server->program->expect('] (OPcache.*)'));
}
echo $server->stop();

$server = Served::with(SETTINGS, $root, '--workers=0');
replies($server);
release($root, 4);
say('without workers: ' . $server->get('/reset.php') . ', then ' . replies($server) . ', ' . $server->program->expect('] (OPcache.*?)\.'));
?>
--EXPECTF--
isolate
before the reset: 200 1 1
reset: 200 true, then 200 2 2
OPcache is renewed after opcache_reset()
meanwhile: 200 2 2, and the value is 200 old
a page from before: 200 1, and the value is 200 new
again: 200 true, then 200 3 3
with waste: full
OPcache was full, and is renewed
200 3 3
process
before the reset: 200 1 1
reset: 200 true, then 200 2 2
a page from before: 200 1, and the value is 200 new
again: 200 true, then 200 3 3
with waste: full
200 3 3
restricted: 200 false
without waste: full, OPcache was full, and is renewed
without waste: full, OPcache is full again, and will be renewed in %d s. Raise opcache.memory_consumption or opcache.max_accelerated_files
without workers: 200 true, then 200 4 4, OPcache is full or has been reset, and only a restart of this server renews it
