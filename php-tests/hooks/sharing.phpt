--TEST--
What other coroutines can and cannot do to the stream of a parked call
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

[$near, $far] = socket_pair();
disturb('the first reader', fn () => fgets($near), function () use ($near, $far) {
    show_error(fn () => fread($near, 1));
    show_error(fn () => stream_copy_to_stream($near, STDOUT));
    show_error(fn () => stream_filter_append($near, 'string.rot13'));
    var_dump(feof($near), fwrite($near, 'a writer may'));
    fwrite($far, "mine\n");
});
disturb('cancelled', fn () => fgets($near), phasync::cancel(...));
echo json_encode(['timed_out' => stream_get_meta_data($near)['timed_out'], 'eof' => feof($near)]), "\n";
disturb('the next reader', fn () => fgets($near), fn () => fwrite($far, "usable\n"));

disturb('its variable is unset', function () use (&$near) {
    return fgets($near);
}, function () use (&$near, $far) {
    $near = null;
    gc_collect_cycles();
    fwrite($far, "still open\n");
});

[$near, $far] = socket_pair();
disturb('closed, and another opened', fn () => fgets($near), function () use ($near, &$new) {
    var_dump(fclose($near), is_resource($near));
    $new = socket_pair();
    array_map(fn ($end) => fwrite($end, "not yours\n"), $new);
});
echo 'the peer sees the end: ', json_encode([fread($far, 1), feof($far)]), "\n";

[$near, $far] = socket_pair();
disturb('closed once it was ready', fn () => fgets($near), function () use ($near, $far) {
    fwrite($far, "ready\n");
    phasync::getLoop()->getPoller()->poll(0.0);
    fclose($near);
});

[$near, $far] = socket_pair();
disturb('the writer', fn () => fwrite($near, str_repeat('x', 4 << 20)), function ($writer) use ($near) {
    phasync::go(fn () => print('the next writer: ' . strtok(outcome(fn () => fwrite($near, 'x')), ':') . "\n"));
    $reader = phasync::go(fn () => fgets($near));
    fclose($near);
    phasync::await($writer);
    show_error(fn () => phasync::await($reader));
});

foreach (['source', 'target'] as $side => $name) {
    $pairs = [socket_pair(), socket_pair()];
    disturb("a copy whose $name is closed", fn () => stream_copy_to_stream($pairs[0][0], $pairs[1][0]), function () use ($pairs, $side) {
        fclose($pairs[$side][0]);
        @fwrite($pairs[0][1], 'x');
    });
}

[$server] = listen();
disturb('a listener that is closed', fn () => stream_socket_accept($server), fn () => fclose($server));

[$near, $far] = socket_pair();
$filter = stream_filter_append($near, 'string.toupper', STREAM_FILTER_READ);
disturb('a filtered read', fn () => fgets($near), function () use ($filter, $far) {
    show_error(fn () => stream_filter_remove($filter));
    fwrite($far, "filtered\n");
    fclose($far);
});

$writer = fopen($fifo = fifo(), 'r+');
$file = new SplFileObject($fifo);
disturb('an SplFileObject', fn () => $file->fgets(), function () use ($file, $writer) {
    show_error(fn () => $file->fgets());
    fwrite($writer, "line\n");
});

[[$near, $far], $context] = [socket_pair(), hash_init('md5')];
disturb('a hash of a stream', fn () => hash_update_stream($context, $near), function () use ($context, $far) {
    show_error(fn () => hash_final($context));
    fwrite($far, 'abc');
    fclose($far);
});

[$near, $far] = socket_pair();
show_error(fn () => phasync::run(fn () => print 'taken for its own timeout: ' . json_encode(fgets($near)), timeout: 0.02));
phasync::run(function () use ($near, $far) {
    $task = phasync::task((fn () => yield print 'a task: ' . fgets($near))());
    fwrite($far, "parks too\n");
});

[$near, $far] = socket_pair();
disturb('an alias', fn () => gzgets($near), function () use ($near) {
    show_error(fn () => gzread($near, 1));
    show_error(fn () => stream_set_chunk_size($near, 1 << 20));
    gzclose($near);
});

class Slow
{
    public static $source;
    public $context;

    public function stream_open()
    {
        return true;
    }

    public function stream_write($data)
    {
        if (self::$source !== null) {
            show_error(fn () => usleep(1000));
            show_error(fn () => fclose(self::$source));
            self::$source = null;
        }
        return strlen($data);
    }
}
stream_wrapper_register('slow', Slow::class);
$source = Slow::$source = tmpfile();
fwrite($source, str_repeat('x', 20_000));
rewind($source);
disturb('closed twice under a callback', fn () => stream_copy_to_stream($source, fopen('slow://', 'w')), fn () => fclose($source));

file_put_contents($path = temporary_path(), str_repeat('x', 2 << 20));
[$near, $far] = socket_pair();
disturb('a copy whose file is cut short', function () use ($path, $near) {
    $copied = stream_copy_to_stream(fopen($path, 'r'), $near);
    fclose($near);
    return $copied < 2 << 20;
}, function () use ($path, $far) {
    file_put_contents($path, '');
    stream_get_contents($far);
});
?>
--EXPECTF--
LogicException: fread(): the stream is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
LogicException: stream_copy_to_stream(): the stream is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
LogicException: stream_filter_append(): the stream is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
bool(false)
int(12)
the first reader: "mine\n"
cancelled: phasync\CancelledException: The coroutine was cancelled
{"timed_out":false,"eof":false}
the next reader: "usable\n"
its variable is unset: "still open\n"
bool(true)
bool(false)
closed, and another opened: Error: fgets(): the stream or socket was closed by another coroutine while this call waited
the peer sees the end: ["",true]
closed once it was ready: Error: fgets(): the stream or socket was closed by another coroutine while this call waited
the writer: Error: fwrite(): the stream or socket was closed by another coroutine while this call waited
Error: fgets(): the stream or socket was closed by another coroutine while this call waited
the next writer: TypeError
a copy whose source is closed: Error: stream_copy_to_stream(): the stream or socket was closed by another coroutine while this call waited
a copy whose target is closed: Error: stream_copy_to_stream(): the stream or socket was closed by another coroutine while this call waited
a listener that is closed: Error: stream_socket_accept(): the stream or socket was closed by another coroutine while this call waited
LogicException: stream_filter_remove(): the stream is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
a filtered read: "FILTERED\n"
LogicException: SplFileObject::fgets(): the file is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
an SplFileObject: "line\n"
LogicException: hash_final(): the hash context is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
a hash of a stream: 3
phasync\TimeoutException: Timed out waiting for run() to end at %ssharing.php:%d. It was %s
a task: parks too
LogicException: gzread(): the stream is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
LogicException: stream_set_chunk_size(): the stream is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
an alias: Error: gzgets(): the stream or socket was closed by another coroutine while this call waited
Error: usleep(): the stream or socket was closed by another coroutine while this call waited
TypeError: fclose(): %s stream resource
closed twice under a callback: 20000
a copy whose file is cut short: true
