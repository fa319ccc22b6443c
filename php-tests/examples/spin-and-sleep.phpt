--TEST--
The example server answers beside /spin and /sleep
--FILE--
<?php
require __DIR__ . '/../support/http.php';

[$server, $address] = start_example('http-server');
$connection = connect($address);
foreach (['/spin?ms=30', '/sleep?ms=30', '/spin', '/sleep?ms=60001', '/spin?ms=-1'] as $path) {
    echo reply(ask($connection, $path)), "\n";
}
$slow = [ask(connect($address), '/sleep?ms=60000'), ask(connect($address), '/spin?ms=60000')];
for ($n = 0; $n < 3; $n++) {
    echo reply(ask(connect($address), '/')), "\n";
}
var_dump(array_filter($slow, has_reply(...)) === []);

foreach ([[], ['x'], ['0', '0'], ['0', 'many']] as $arguments) {
    $program = new Program(Program::command(__DIR__ . '/../../examples/http-server.php', ...$arguments));
    echo $program->finish(), ' ', $program->said;
}
?>
--EXPECTF--
200 Spun for 30 ms, %d rounds
200 Slept for 30 ms
400 ms must be a whole number from 0 to 60000
400 ms must be a whole number from 0 to 60000
400 ms must be a whole number from 0 to 60000
200 Hello, world!
200 Hello, world!
200 Hello, world!
bool(true)
2 Usage: http-server.php PORT [WORKERS]
2 Usage: http-server.php PORT [WORKERS]
2 Usage: http-server.php PORT [WORKERS]
2 Usage: http-server.php PORT [WORKERS]
