--TEST--
Connecting with PDO parks, also through PDO::connect()
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

$connect = PHP_VERSION_ID >= 80400 ? PDO::connect(...) : fn (...$arguments) => new PDO(...$arguments);
foreach (['private' => [], 'persistent' => [PDO::ATTR_PERSISTENT => true]] as $name => $options) {
    compare($name, function () use ($connect, $options) {
        [$silent, $address] = listen();
        meanwhile();
        try {
            $connect('pgsql:host=127.0.0.1;port=' . explode(':', $address)[1], 'test', '', $options + [PDO::ATTR_TIMEOUT => 2]);
        } catch (PDOException $error) {
            return str_contains($error->getMessage(), 'timeout expired');
        }
    });
}
?>
--EXPECT--
private parks: true
persistent parks: true
