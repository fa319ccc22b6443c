--TEST--
An isolate's defaults of mbstring leave its cache of the last encoding's name alone
--FILE--
<?php
require __DIR__ . '/../support/setup.php';

// The names lie far apart, so that a mix of two addresses is neither.
foreach (range(0, 39_999) as $index) {
    $names[] = strtolower($index % 3 ? 'UTF-8' : '8BIT');
}
$isolates = [new phasync\Isolate(), new phasync\Isolate()];
for ($sum = $round = 0; $round < 3000; $round++) {
    $name = $names[$round * 7919 % 39_999];
    $sum += $isolates[$round % 2]->run(fn() => mb_strlen('æ', $name));
}
$names = array_count_values($names);
echo $sum, ' ', json_encode($names), "\n";
?>
--EXPECT--
4000 {"8bit":13334,"utf-8":26666}
