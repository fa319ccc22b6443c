--TEST--
A forked child has none of its parent's claims, and a parked call that goes on there fails if it has lost its stream
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';
require __DIR__ . '/../support/SmallLoop.php';

phasync::run(function () {
    $reader = proc_open(['sh', '-c', 'read go <&3; cat >/dev/null'], [['pipe', 'r'], 3 => ['pipe', 'r']], $pipes);
    $writer = phasync::go(fn () => fwrite($pipes[0], str_repeat('x', 1 << 20)));
    echo 'phasync::fork() writes ', phasync::fork(fn () => fwrite($pipes[3], "\n") + fwrite($pipes[0], 'y')), "\n";
    echo 'its parent writes ', phasync::await($writer), "\n";
}, timeout: 30);

/** The child resumes the parked call after $use. The parent cancels it. */
function fork_while_parked(string $name, Closure $call, Closure $use): void
{
    $loop = new SmallLoop();
    $loop->manage(function () use ($loop, $name, $call, $use) {
        $fiber = $loop->go(function () use ($call, &$outcome) { $outcome = outcome($call); });
        if (($child = pcntl_fork()) === 0) {
            echo "$name: ", outcome($use), "\n";
            $fiber->resume();
            echo "  the parked call: $outcome\n";
            phasync\ext\quit();
        }
        pcntl_waitpid($child, $status);
        echo $status === 0 ? '' : "  status $status\n";
        $fiber->throw(new DomainException());
    });
}

[$near, $far] = socket_pair();
fork_while_parked('a read', fn () => fgets($near), fn () => [fwrite($far, str_repeat('x', 20_000) . "\n"), strlen(fgets($near))]);
fork_while_parked('a write beside it', fn () => fgets($near), fn () => [fwrite($near, "ping\n"), fwrite($far, fgets($far))]);
$filter = stream_filter_append($near, 'string.toupper', STREAM_FILTER_READ);
fork_while_parked('a filter is removed', fn () => fgets($near), fn () => stream_filter_remove($filter));

[$near, $far] = socket_pair();
$inode = fstat($near)['ino'];
$isOpen = fn () => in_array("socket:[$inode]", array_map(fn ($fd) => @readlink($fd), glob('/proc/self/fd/*')));
fork_while_parked('a close', fn () => fgets($near), fn () => [$isOpen(), fclose($near), $isOpen()]);

$socket = socket_import_stream($far);
fork_while_parked('a Socket', fn () => socket_read($socket, 1), fn () => [fwrite($near, 'x'), socket_read($socket, 1)]);
posix_mkfifo($fifo = sys_get_temp_dir() . '/phasync-fifo-' . getmypid(), 0o600);
[$writer, $file] = [fopen($fifo, 'r+'), new SplFileObject($fifo), unlink($fifo)];
fwrite($writer, 'a,"b');
fork_while_parked('an SplFileObject', fn () => $file->fgetcsv(escape: ''), fn () => [fwrite($writer, str_repeat('x', 20_000) . "\n"), $file->fgets()[-2]]);
$context = hash_init('md5');
fork_while_parked('a hash', fn () => hash_update_stream($context, $near), fn () => hash_final($context));

[$server, $address] = listen();
curl_setopt($handle = curl_init("http://$address/"), CURLOPT_PROXY, '');
fork_while_parked('curl', fn () => curl_exec($handle), fn () => [curl_reset($handle), curl_setopt($handle, CURLOPT_URL, '')]);

$loop = new SmallLoop();
$loop->manage(function () use ($loop, $near) {
    $inherited = $loop->go(fn () => fgets($near));
    if (($child = pcntl_fork()) === 0) {
        $own = new SmallLoop();
        $own->manage(function () use ($own, $near) {
            $reader = $own->go(fn () => fgets($near));
            echo "the child's own claim holds: ", outcome(fn () => fgets($near)), "\n";
            exit(3);
        });
    }
    pcntl_waitpid($child, $status);
    echo 'it ends with ', pcntl_wexitstatus($status), ", and the parent's holds: ", outcome(fn () => fgets($near)), "\n";
});
?>
--EXPECTF--
phasync::fork() writes 2
its parent writes 1048576
a read: [20001,20001]
  the parked call: Error: fgets(): this call began before a fork, and the child has since used its stream or connection
a write beside it: [5,5]
  the parked call: "ping\n"
a filter is removed: true
  the parked call: Error: fgets(): this call began before a fork, and the child has since used its stream or connection
a close: [true,true,false]
  the parked call: Error: fgets(): the stream or socket was closed by another coroutine while this call waited
a Socket: [1,"x"]
  the parked call: Error: socket_read(): this call began before a fork, and the child has since used its stream or connection
an SplFileObject: [20001,"x"]
  the parked call: Error: SplFileObject::fgetcsv(): this call began before a fork, and the child has since used its stream or connection
a hash: "d41d8cd98f00b204e9800998ecf8427e"
  the parked call: Error: hash_update_stream(): this call began before a fork, and the child has since used its stream or connection
curl: [null,true]
  the parked call: Error: curl_exec(): this call began before a fork, and the child has since used its stream or connection
the child's own claim holds: LogicException: fgets(): the stream is in use by another coroutine: %s
it ends with 3, and the parent's holds: LogicException: fgets(): the stream is in use by another coroutine: %s
