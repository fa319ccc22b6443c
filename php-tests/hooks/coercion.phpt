--TEST--
Arguments that PHP converts are converted once, and the call still parks
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

$timeouts = [[0, 0.02 * 1e6], [0.0, '20000'], ['0', 20000.5], [false, 20000], ['soon', 0], [0, []], [0, NAN], [-1.0, 0]];
foreach ($timeouts as $timeout) {
    compare('stream_select ' . @implode(', ', $timeout), function () use ($timeout) {
        [$read, $none] = [[($pair = socket_pair())[0]], null];
        meanwhile();
        return @stream_select($read, $none, $none, ...$timeout);
    });
}
compare('a deprecation', function () {
    [$read, $none] = [[($pair = socket_pair())[0]], null];
    meanwhile();
    return stream_select($read, $none, $none, 0, 20000.5);
});
compare('strict types', eval('declare(strict_types=1); return function () {
    [$read, $none] = [[($pair = socket_pair())[0]], null];
    meanwhile();
    return stream_select($read, $none, $none, 0, 20000.0);
};'));
foreach ([['60', 0.0], [60, null], [null, 5]] as $timeout) {
    compare('socket_select ' . json_encode($timeout), function () use ($timeout) {
        socket_create_pair(AF_UNIX, SOCK_STREAM, 0, $pair);
        [$read, $none] = [[$pair[0]], null];
        meanwhile(fn () => socket_write($pair[1], 'x'));
        return socket_select($read, $none, $none, ...$timeout);
    });
}
compare('flags as a string', function () {
    [$server, $address] = listen();
    meanwhile();
    return is_resource(stream_socket_client('tcp://localhost:' . explode(':', $address)[1], flags: (string) STREAM_CLIENT_CONNECT));
});
?>
--EXPECT--
stream_select 0, 20000 parks: 0
stream_select 0, 20000 parks: 0
stream_select 0, 20000.5 parks: 0
stream_select , 20000 parks: 0
stream_select soon, 0 does not park: TypeError: stream_select(): Argument #4 ($seconds) must be of type ?int, string given
stream_select 0, Array does not park: TypeError: stream_select(): Argument #5 ($microseconds) must be of type ?int, array given
stream_select 0, NAN does not park: TypeError: stream_select(): Argument #5 ($microseconds) must be of type ?int, float given
stream_select -1, 0 does not park: ValueError: stream_select(): Argument #4 ($seconds) must be greater than or equal to 0
a deprecation parks: 0 [Implicit conversion from float 20000.5 to int loses precision]
strict types does not park: TypeError: stream_select(): Argument #5 ($microseconds) must be of type ?int, float given
socket_select ["60",0] parks: 1
socket_select [60,null] parks: 1 [socket_select(): Passing null to parameter #5 ($microseconds) of type int is deprecated]
socket_select [null,5] parks: 1
flags as a string parks: true
