--TEST--
An isolate's defaults of mbstring leave its cache of the last encoding's name alone
--FILE--
<?php
require __DIR__ . '/../support/setup.php';

[$first, $second, $kept] = [new phasync\Isolate(), new phasync\Isolate(), []];
$first->run(fn() => mb_internal_encoding('ISO-8859-1'));
for ($sum = $round = 0; $round < 2000; $round++) {
    foreach ([$first, $second] as $isolate) {
        // Each name is a new string, at another address.
        $sum += $isolate->run(fn() => mb_strlen('æø', strtolower($round % 2 ? 'UTF-8' : '8BIT')) + mb_strlen('æ', strtoupper('ascii')) + mb_strlen('æ'));
        $kept[] = str_repeat('x', 5);
    }
}
echo $sum, "\n";
?>
--EXPECT--
26000
