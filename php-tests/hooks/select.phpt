--TEST--
stream_select() and socket_select() park, and work past descriptor 1024
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

function selected(string $function, ?array $read, ?array $write, ?int $seconds, int $microseconds = 0): array
{
    $except = null;
    return [$function($read, $write, $except, $seconds, $microseconds), array_keys($read ?? []), array_keys($write ?? [])];
}

foreach (['stream_select' => fn ($stream) => $stream, 'socket_select' => socket_import_stream(...)] as $select => $cast) {
    compare("$select", function () use ($select, $cast) {
        [[$quiet, $a], [$near, $far]] = [socket_pair(), socket_pair()];
        meanwhile(fn () => fwrite($far, 'x'));
        return selected($select, ['quiet' => $cast($quiet), 'near' => $cast($near), 7 => $cast($near)], null, null);
    });
    compare("$select for writing", function () use ($select, $cast) {
        [$near, $far] = socket_pair();
        fill_socket($near);
        meanwhile(fn () => stream_get_contents($far));
        return selected($select, [$cast($near)], ['near' => $cast($near)], 60);
    });
    compare("$select that times out", function () use ($select, $cast) {
        [$near, $far] = socket_pair();
        meanwhile();
        return selected($select, [$cast($near)], null, 0, 20_000);
    });
    compare("$select with no time", function () use ($select, $cast) {
        [$near, $far] = socket_pair();
        meanwhile();
        return selected($select, [$cast($near)], [$cast($near), $cast($far)], 0);
    });
    compare("$select of nothing", function () use ($select) {
        meanwhile();
        return selected($select, [], null, 1);
    });
}
compare('buffered data', function () {
    [$near, $far] = socket_pair();
    fwrite($far, "a\nb\n");
    fgets($near);
    meanwhile();
    return selected('stream_select', [$far, $near], [$far], 60);
});
compare('a regular file', function () {
    meanwhile();
    return selected('stream_select', [fopen(__FILE__, 'r')], null, 60);
});
compare('a negative time', function () {
    meanwhile();
    return selected('stream_select', socket_pair(), null, -1);
});

$many = array_map(fn () => socket_pair(), range(0, 600));
[$near, $far] = $many[600];
$ends = array_column($many, 0);
disturb('stream_select past 1024', fn () => selected('stream_select', $ends, null, null), fn () => fwrite($far, 'x'));
fread($near, 1);
$sockets = array_map(socket_import_stream(...), $ends);
disturb('socket_select past 1024', fn () => selected('socket_select', $sockets, null, null), fn () => fwrite($far, 'x'));
fread($near, 1);

$read = [$near];
$select = function () use (&$read) {
    $none = null;
    return [stream_select($read, $none, $none, null), count($read)];
};
disturb('cancelled', $select, phasync::cancel(...));
disturb('its array is replaced', $select, function () use (&$read, $far) {
    $read = 'no array';
    fwrite($far, 'x');
});
fread($near, 1);
disturb('closed', $select, fn () => fclose($near));
?>
--EXPECT--
stream_select parks: [1,["near",7],[]]
stream_select for writing parks: [1,[],["near"]]
stream_select that times out parks: [0,[],[]]
stream_select with no time does not park: [2,[],[0,1]]
stream_select of nothing does not park: ValueError: No stream arrays were passed
socket_select parks: [1,["near",7],[]]
socket_select for writing parks: [1,[],["near"]]
socket_select that times out parks: [0,[],[]]
socket_select with no time does not park: [2,[],[0,1]]
socket_select of nothing does not park: ValueError: socket_select(): At least one array argument must be passed
buffered data does not park: [1,[1],[]]
a regular file does not park: [1,[0],[]]
a negative time does not park: ValueError: stream_select(): Argument #4 ($seconds) must be greater than or equal to 0
stream_select past 1024: [1,[600],[]]
socket_select past 1024: [1,[600],[]]
cancelled: phasync\CancelledException: The coroutine was cancelled
its array is replaced: [1,1]
closed: Error: stream_select(): the stream or socket was closed by another coroutine while this call waited
