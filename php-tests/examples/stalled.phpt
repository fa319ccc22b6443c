--TEST--
Both example servers answer others beside a stalled request, and time it out
--FILE--
<?php
require __DIR__ . '/../support/http.php';

$stalled = [];
foreach (['http-server', 'task-server'] as $name) {
    [$servers[], $address] = start_example($name);
    fwrite($stalled[] = connect($address), "GET / HTTP/1.1\r\nHos");
    echo reply(ask(connect($address), '/')), "\n";
}
foreach ($stalled as $connection) {
    echo reply($connection), ', ', reply($connection), "\n";
}
?>
--EXPECT--
200 Hello, world!
200 Hello, world!
408 Request Timeout (last), closed
408 Request Timeout (last), closed
