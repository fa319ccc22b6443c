--TEST--
A class that stays in a kept boot is out of a request's sight until that loads it, so another file can take its name
--FILE--
<?php
require __DIR__ . '/../support/Fpm.php';
require __DIR__ . '/../support/kept.php';

$root = kept_laravel();
$fpm = new Fpm("$root/public");
$each = array_map(fn($use) => "/override?use=$use", range(0, 15));
foreach ([['once', 'require', 'eval', 'alias'], ['folder'], ['map'], ['loader'], ['late']] as $ways) {
    [$server, $agree, $count] = [serve_one_boot($root), 0, 0];
    foreach ($ways as $by) {
        foreach (['/override', ...($by === 'once' ? [...$each, ...$each] : []), '/override', "/override?by=$by"] as $target) {
            [$theirs, $ours] = [fetch($fpm->url, $target), fetch($server->url, $target)];
            $theirs[0] === 200 || say("PHP-FPM answers $target with $theirs[0]");
            $agree += compare_replies([$target => $theirs], [$target => $ours]);
            $count++;
        }
        echo "$by: ", json_decode($ours[2])[1], "\n";
    }
    echo "$agree of $count agree: ", implode('; ', array_unique(preg_replace('/:.*/', '', said_of_boot($server, $root)))), "\n";
}
?>
--EXPECT--
once: base
require: ann
eval: ann
alias: other
44 of 44 agree: Laravel keeps its boot; Laravel boots again after some requests
folder: ann
3 of 3 agree: Laravel keeps its boot; Laravel boots for each request
map: ann
3 of 3 agree: Laravel keeps its boot; Laravel boots for each request
loader: ann
3 of 3 agree: Laravel keeps its boot; Laravel boots for each request
late: base
3 of 3 agree: Laravel keeps its boot; Laravel boots for each request
