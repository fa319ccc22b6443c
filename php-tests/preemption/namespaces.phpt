--TEST--
phasync.no_preempt makes the code of a namespace uninterruptible
--FILE--
<?php
require __DIR__ . '/../support/engines.php';
in_each_engine(__FILE__, __COMPILER_HALT_OFFSET__, '-d', 'phasync.preempt_interval=0.002');
__halt_compiler();

eval('namespace Vendor\Cache; class Store { static function run($b) { return spin($b); } }
    function run($b) { return spin($b); } function closure() { return fn($b) => spin($b); }');
eval('namespace Vendor\CacheKit; function run($b) { return spin_until_switch($b); }');

foreach (['Other, Vendor\Cache', '\vendor\cache\\', 'Vendor\\\\Cache\\\\*'] as $value) {
    ini_set('phasync.no_preempt', $value);
    $places = [Vendor\Cache\Store::run(...), Vendor\Cache\run(...), Vendor\Cache\closure(), Vendor\CacheKit\run(...)];
    echo implode(', ', array_map(beside_another_scope(...), $places)), "\n";
}
@ini_set('phasync.no_preempt', 'vendor/cache');
echo error_get_last()['message'], "\n";
?>
--EXPECT--
no switch, no switch, no switch, switched
no switch, no switch, no switch, switched
no switch, no switch, no switch, switched
phasync.no_preempt does not know "vendor/cache": it takes namespaces, such as Monolog\Handler, with commas between
