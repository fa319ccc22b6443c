--TEST--
Reads and writes of stream sockets park, with the native results
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

$reads = [
    'fread' => fn ($stream) => fread($stream, 5),
    'fgets' => fgets(...),
    'fgetc' => fgetc(...),
    'fgetcsv' => fn ($stream) => fgetcsv($stream, escape: ''),
    'fscanf' => fn ($stream) => fscanf($stream, '%3s,%d'),
    'fpassthru' => fpassthru(...),
    'stream_get_contents' => stream_get_contents(...),
    'stream_get_line' => fn ($stream) => stream_get_line($stream, 100, ','),
    'stream_socket_recvfrom' => fn ($stream) => stream_socket_recvfrom($stream, 100),
    'stream_copy_to_stream' => fn ($stream) => stream_copy_to_stream($stream, fopen('php://memory', 'w')),
    'file_put_contents' => fn ($stream) => file_put_contents(temporary_path(), $stream),
    'hash_update_stream' => fn ($stream) => hash_update_stream(hash_init('md5'), $stream),
    'a filtered read' => fn ($stream) => stream_filter_append($stream, 'string.toupper') ? fgets($stream) : null,
    'a read with no timeout' => fn ($stream) => stream_set_timeout($stream, -1) ? fgets($stream) : null,
];
foreach ($reads as $name => $read) {
    compare($name, function () use ($read) {
        [$near, $far] = socket_pair();
        meanwhile(fn () => fwrite($far, "one,2\nthree\n") && stream_socket_shutdown($far, STREAM_SHUT_WR));
        return $read($near);
    });
}

$big = str_repeat('0123456789', 100_000);
$writes = [
    'fwrite' => fn ($stream) => fwrite($stream, $big),
    'fputs' => fn ($stream) => fputs($stream, $big),
    'fprintf' => fn ($stream) => fprintf($stream, '%s', $big),
    'vfprintf' => fn ($stream) => vfprintf($stream, '%s', [$big]),
    'fputcsv' => fn ($stream) => fputcsv($stream, [$big], escape: '', eol: ''),
    'stream_socket_sendto' => fn ($stream) => stream_socket_sendto($stream, $big),
    'a write with no timeout' => fn ($stream) => stream_set_timeout($stream, -1) ? fwrite($stream, $big) : null,
];
foreach ($writes as $name => $write) {
    compare($name, function () use ($write, $big) {
        [$near, $far] = socket_pair();
        meanwhile(fn () => fwrite($far, stream_get_contents($far, strlen($big)) === $big ? "intact\n" : "damaged\n"));
        return [$write($near), fgets($near)];
    });
}

compare('a read that times out', function () {
    [$near, $far] = socket_pair();
    stream_set_timeout($near, 0, 20_000);
    meanwhile();
    $timedOut = [fgets($near), stream_get_meta_data($near)['timed_out'], feof($near)];
    fwrite($far, "late\n");
    return [...$timedOut, fgets($near), stream_get_meta_data($near)['timed_out']];
});
compare('a write that times out', function () {
    [$near, $far] = socket_pair();
    fill_socket($near);
    stream_set_blocking($near, true);
    stream_set_timeout($near, 0, 20_000);
    meanwhile();
    return [fwrite($near, 'more'), stream_get_meta_data($near)['timed_out']];
});
compare('default_socket_timeout', function () {
    ini_set('default_socket_timeout', '1');
    [$near, $far] = socket_pair();
    ini_restore('default_socket_timeout');
    meanwhile();
    return [fgets($near), stream_get_meta_data($near)['timed_out']];
});
compare('a peer that leaves', function () {
    [$near, $far] = socket_pair();
    meanwhile(fn () => stream_socket_shutdown($far, STREAM_SHUT_RDWR));
    return [fread($near, 1), feof($near), fwrite($near, 'x')];
});
compare('data that is there', function () {
    [$near, $far] = socket_pair();
    meanwhile();
    return [fwrite($far, "a\nb\n"), fgets($near), fgets($near)];
});
compare('a non-blocking stream', function () {
    [$near, $far] = socket_pair();
    fill_socket($near);
    meanwhile();
    return [fread($near, 1), fgets($near), fwrite($near, 'x')];
});
?>
--EXPECT--
fread parks: "one,2"
fgets parks: "one,2\n"
fgetc parks: "o"
fgetcsv parks: ["one","2"]
fscanf parks: ["one",2]
one,2
three
one,2
three
fpassthru parks: 12
stream_get_contents parks: "one,2\nthree\n"
stream_get_line parks: "one"
stream_socket_recvfrom parks: "one,2\nthree\n"
stream_copy_to_stream parks: 12
file_put_contents parks: 12
hash_update_stream parks: 12
a filtered read parks: "ONE,2\n"
a read with no timeout parks: "one,2\n"
fwrite parks: [1000000,"intact\n"]
fputs parks: [1000000,"intact\n"]
fprintf parks: [1000000,"intact\n"]
vfprintf parks: [1000000,"intact\n"]
fputcsv parks: [1000000,"intact\n"]
stream_socket_sendto parks: [1000000,"intact\n"]
a write with no timeout parks: [1000000,"intact\n"]
a read that times out parks: [false,true,false,"late\n",false]
a write that times out parks: [false,true] [fwrite(): Send of 4 bytes failed with errno=11 Resource temporarily unavailable]
default_socket_timeout parks: [false,true]
a peer that leaves parks: ["",true,false] [fwrite(): Send of 1 bytes failed with errno=32 Broken pipe]
data that is there does not park: [4,"a\n","b\n"]
a non-blocking stream does not park: ["",false,0]
