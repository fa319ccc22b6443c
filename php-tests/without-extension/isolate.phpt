--TEST--
Without the extension, an Isolate names the cure
--FILE--
<?php
require __DIR__ . '/../support/setup.php';
show_error(fn() => new phasync\Isolate());
?>
--EXPECT--
LogicException: phasync\Isolate needs the extension: load it with extension=phasync.so in php.ini
