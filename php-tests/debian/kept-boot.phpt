--TEST--
Laravel keeps its boot with no edit, and no request can tell: each answers as under PHP-FPM, whatever the last has left or declared
--FILE--
<?php
require __DIR__ . '/../support/Fpm.php';
require __DIR__ . '/../support/kept.php';

$root = kept_laravel();
$state = array_map(fn($n) => "/state?n=user$n&end=" . ['', 'exit', 'throw', 'coroutine'][$n % 4], range(1, 12));
$targets = [...$state, '/state?n=x&--env=local', '/state?--env=local+&n=x', ...array_map(fn($n) => "/graph?n=$n", range(1, 30))];
foreach (['required', 'constant', 'function', 'class', 'alias', 'loader', 'noisy', 'nested', 'inner', 'again'] as $what) {
    $declaring[] = ["/declare?what=$what&n=ann", "/declare?what=$what&n=bob", ...array_slice($targets, 12, 8), $state[3]];
}
$visit = fn($url, $targets) => array_map(fn($target) => fetch($url, $target), array_combine($targets, $targets));
$fpm = new Fpm("$root/public");
$theirs = $visit($fpm->url, [...$targets, ...array_merge(...$declaring)]);
unset($fpm);
echo 'PHP-FPM: ', json_encode(array_count_values(array_column($theirs, 0))), "\n";

$server = serve_kept($root);
unlink($destructed = getenv('APP_STORAGE') . '/destructed');
echo compare_replies(array_intersect_key($theirs, array_flip($targets)), $visit($server->url, $targets)), " agree in turn\n";
echo str_word_count(file_get_contents($destructed), 0, "0..9"), " destructed\n";
echo compare_replies(array_intersect_key($theirs, array_flip($targets)), fetch_all($server->url, array_combine($targets, $targets))), " agree at once\n";
echo fetch($server->url, '/declare?what=fatal&n=ann')[0], ' ', fetch($server->url, $state[3])[2] === $theirs[$state[3]][2] ? 'clean' : 'dirty', "\n";
echo implode("\n", said_of_boot($server, $root)), "\n";
foreach ($declaring as $targets) {
    $server = serve_one_boot($root);
    fetch($server->url, $state[3]);
    echo compare_replies(array_intersect_key($theirs, $ours = $visit($server->url, $targets)), array_merge(array_intersect_key($theirs, $ours), $ours)), ' agree: ';
    echo array_slice(said_of_boot($server, $root), -1)[0], "\n";
}
?>
--EXPECTF--
PHP-FPM: {"200":61,"418":3}
44 agree in turn
14 destructed
44 agree at once
500 clean
Laravel keeps its boot
11 agree: Laravel keeps its boot
11 agree: Laravel boots again after some requests: a request defines MINE
11 agree: Laravel boots again after some requests: a request declares mine, in routes/web.php(%d) : eval()'d code
11 agree: Laravel boots again after some requests: a request declares Tenant\Own, in bob/Own.php
11 agree: Laravel boots again after some requests: a request defines mine
11 agree: Laravel boots for each request: a request changes the autoloaders
11 agree: Laravel boots again after some requests: a request loads app/Noisy.php, which does more than declare
11 agree: Laravel boots again after some requests: a request declares App\inner, in app/Nesting.php
11 agree: Laravel boots again after some requests: a request declares a class inside a function: %s
11 agree: Laravel keeps its boot
