--TEST--
FIFOs, locks and disks park; the page cache and include do not
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

compare('opening a FIFO to read', function () {
    $fifo = fifo();
    meanwhile(fn () => file_put_contents($fifo, 'through'));
    return file_get_contents($fifo);
});
compare('opening a FIFO to write', function () {
    $fifo = fifo();
    meanwhile(fn () => file_get_contents($fifo));
    return file_put_contents($fifo, str_repeat('x', 1 << 20));
});
compare('a FIFO whose writer says nothing', function () {
    $fifo = fifo();
    meanwhile(fn () => fclose(fopen($fifo, 'w')));
    return file_get_contents($fifo);
});
$lockers = [
    'flock' => fn ($path) => flock(fopen($path, 'r'), LOCK_SH),
    'LOCK_EX' => fn ($path) => file_put_contents($path, 'abc', LOCK_EX),
    'SplFileObject::flock' => fn ($path) => (new SplFileObject($path))->flock(LOCK_EX),
];
foreach ($lockers as $name => $lock) {
    compare($name, function () use ($lock) {
        flock($holder = fopen($path = temporary_path(), 'w'), LOCK_EX);
        meanwhile(fn () => flock($holder, LOCK_UN));
        return $lock($path);
    });
}
flock($holder = fopen($path = temporary_path(), 'w'), LOCK_EX);
compare('LOCK_NB', function () use ($path) {
    meanwhile();
    return [flock(fopen($path, 'r'), LOCK_EX | LOCK_NB, $wouldBlock), $wouldBlock];
});
foreach (['fsync', 'fdatasync'] as $sync) {
    compare($sync, function () use ($sync) {
        fwrite($file = fopen(temporary_path(), 'w'), 'data');
        meanwhile();
        return $sync($file);
    });
}
compare('the page cache', function () {
    meanwhile();
    file_put_contents($path = temporary_path(), $data = random_bytes(100_000));
    $file = fopen($path, 'r');
    return [file_get_contents($path) === $data, fread($file, 200_000) === $data, feof($file)];
});
compare('the blocked flag', function () {
    meanwhile();
    return array_map(fn ($path) => stream_get_meta_data(fopen($path, 'r'))['blocked'], [__FILE__, '/dev/null']);
});
compare('a path that is a socket', function () {
    $server = stream_socket_server('unix://' . ($path = temporary_path()));
    meanwhile();
    return [@fopen($path, 'w'), @fopen($path, 'r')];
});
compare('a missing file', function () {
    meanwhile();
    return file_get_contents('/no/such/file');
});

$waiter = fopen($path, 'r');
disturb('cancelled flock', fn () => flock($waiter, LOCK_EX), phasync::cancel(...));
disturb('closed under flock', fn () => flock($waiter, LOCK_EX), fn () => fclose($waiter));
disturb('closed under fsync', fn () => fsync($holder), fn () => fclose($holder));
var_dump(flock(fopen($path, 'r'), LOCK_EX | LOCK_NB));
disturb('cancelled open', fn () => fopen(fifo(), 'r'), phasync::cancel(...));

echo "waits for FIFOs and locks hold no thread\n";
phasync::run(function () {
    flock($holder = fopen($path = temporary_path(), 'w'), LOCK_EX);
    $stuck = [];
    for ($i = 0; $i < 100; $i++) {
        $stuck[] = phasync::go(fn () => fopen(fifo(), 'r'));
        $stuck[] = phasync::go(fn () => flock(fopen($path, 'r'), LOCK_EX));
    }
    var_dump(fsync($holder), gethostbyname('localhost'));
    array_map(phasync::cancel(...), $stuck);
});
?>
--EXPECT--
opening a FIFO to read parks: "through"
opening a FIFO to write parks: 1048576
a FIFO whose writer says nothing parks: ""
flock parks: true
LOCK_EX parks: 3
SplFileObject::flock parks: true
LOCK_NB does not park: [false,1]
fsync parks: true
fdatasync parks: true
the page cache does not park: [true,true,true]
the blocked flag does not park: [true,true]
a path that is a socket does not park: [false,false]
a missing file does not park: false [file_get_contents(/no/such/file): Failed to open stream: No such file or directory]
cancelled flock: phasync\CancelledException: The coroutine was cancelled
closed under flock: Error: flock(): the stream or socket was closed by another coroutine while this call waited
closed under fsync: Error: fsync(): the stream or socket was closed by another coroutine while this call waited
bool(true)
cancelled open: phasync\CancelledException: The coroutine was cancelled
waits for FIFOs and locks hold no thread
bool(true)
string(9) "127.0.0.1"
