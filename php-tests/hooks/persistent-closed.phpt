--TEST--
A persistent stream that is closed under a parked read is not handed out again
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

[$listener, $address] = listen();
$open = fn () => pfsockopen("tcp://$address");
$read = fn ($stream) => phasync::go(fn () => print(strstr(outcome(fn () => fread($stream, 10)), ':', true) . "\n"));

phasync::run(function () use ($listener, $open, $read) {
    $reader = $read($first = $open());
    $peers[] = stream_socket_accept($listener);
    fclose($first);
    $second = $open();
    phasync::await($reader);
    fwrite($peers[] = stream_socket_accept($listener, 30), 'second');
    var_dump(fread($second, 10));
    fclose($second);

    // Here the owner has ended before the reader goes on, and another borrower comes between them.
    phasync::go(function () use ($open, $read) {
        $read($stream = $open());
        phasync::go(function () use ($open) {
            phasync::yield();
            fclose($open());
        });
        fclose($stream);
    });
});
echo "end\n";
?>
--EXPECT--
Error
string(6) "second"
Error
end
