--TEST--
curl parks, with the native results
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

function handle(string $url, array $options = []): CurlHandle
{
    $handle = curl_init($url);
    curl_setopt_array($handle, [CURLOPT_RETURNTRANSFER => true, CURLOPT_PROXY => ''] + $options);
    return $handle;
}

/** Drives $multi until $handle is done, as a library would that shares it. */
function finish(CurlMultiHandle $multi, CurlHandle $handle): string
{
    curl_multi_add_handle($multi, $handle);
    while (curl_multi_exec($multi, $running) === CURLM_OK && curl_multi_getcontent($handle) == '') {
        curl_multi_select($multi, 1000);
    }
    curl_multi_remove_handle($multi, $handle);
    return curl_multi_getcontent($handle);
}

$echo = fn ($path, $body) => $path . strlen($body);
$transfers = [
    'curl_exec' => fn ($url) => [curl_exec($handle = handle($url)), curl_getinfo($handle, CURLINFO_HTTP_CODE), $handle::class],
    'a large POST' => fn ($url) => curl_exec(handle($url, [CURLOPT_POSTFIELDS => str_repeat('x', 4 << 20), CURLOPT_HTTPHEADER => ['Expect:']])),
    'a host name' => fn ($url) => curl_exec(handle(str_replace('127.0.0.1', 'localhost', $url))),
    'callbacks that sleep' => function ($url) {
        $seen = [];
        $note = function ($handle, $data) use (&$seen) {
            usleep(1000);
            $seen[] = trim($data);
            return strlen($data);
        };
        return [curl_exec(handle($url, [CURLOPT_HEADERFUNCTION => $note, CURLOPT_WRITEFUNCTION => $note])), $seen];
    },
    'a callback that throws' => fn ($url) => curl_exec(handle($url, [CURLOPT_WRITEFUNCTION => fn () => throw new Exception('mine')])),
    'curl_multi_select' => fn ($url) => finish(curl_multi_init(), handle($url)),
];
foreach ($transfers as $name => $transfer) {
    compare($name, function () use ($transfer, $echo) {
        [$server, $address] = listen();
        meanwhile(fn () => serve_http($server, $echo));
        return $transfer("http://$address/path");
    });
}
compare('CURLOPT_TIMEOUT_MS', function () {
    [$server, $address] = listen();
    meanwhile();
    return [curl_exec($handle = handle("http://$address/", [CURLOPT_TIMEOUT_MS => 300])), curl_errno($handle) === CURLE_OPERATION_TIMEDOUT];
});
$certificate = certificate('localhost');
foreach (['a trusted server' => [CURLOPT_CAINFO => $certificate], 'an unknown issuer' => []] as $name => $options) {
    compare($name, function () use ($certificate, $options, $echo) {
        [$server, $address] = listen_tls(['local_cert' => $certificate]);
        meanwhile(fn () => serve_http($server, $echo));
        return [curl_exec($handle = handle('https://localhost:' . explode(':', $address)[1], $options)), curl_errno($handle)];
    });
}

foreach (['curl_exec' => curl_exec(...), 'one multi handle' => null] as $name => $fetch) {
    phasync::run(function () use ($name, $fetch) {
        [[$server, $address], $multi] = [listen(), curl_multi_init()];
        $fetch ??= fn ($handle) => finish($multi, $handle);
        $paths = array_map(fn ($number) => "/$number", range(1, 50));
        $fetches = array_map(fn ($path) => phasync::go($fetch, [handle("http://$address$path")]), $paths);
        serve_together($server, 50);
        echo "50 at once by $name: ", json_encode(array_map(phasync::await(...), $fetches) === $paths), "\n";
    });
}

[$server, $address] = listen();
$answer = fn () => answer_http(stream_socket_accept($server), $echo);
$handle = handle("http://$address/first");
disturb('the first user', fn () => curl_exec($handle), function () use ($handle, $answer) {
    show_error(fn () => curl_exec($handle));
    show_error(fn () => curl_setopt($handle, CURLOPT_URL, ''));
    show_error(fn () => curl_reset($handle));
    show_error(fn () => curl_multi_add_handle(curl_multi_init(), $handle));
    $answer();
});
$file = fopen($path = temporary_path(), 'w');
$download = handle("http://$address/saved");
curl_setopt($download, CURLOPT_FILE, $file);
disturb('a download', fn () => [curl_exec($download), file_get_contents($path)], $answer);
$cat = proc_open('cat', [['pipe', 'r']], $pipes);
foreach (['fclose' => [$file, $file], 'proc_close' => [$pipes[0], $cat]] as $close => [$stream, $owner]) {
    curl_setopt($download, CURLOPT_FILE, $stream);
    disturb("a download and $close", fn () => curl_exec($download), function () use ($close, $owner, $server) {
        fgets($client = stream_socket_accept($server));
        phasync::go($close(...), [$owner]);
        fwrite($client, "HTTP/1.1 200 OK\r\n\r\nbody");
    });
}
$cancel = function ($caller) use ($server) {
    fgets($client = stream_socket_accept($server));
    phasync::cancel($caller);
    phasync::await($caller);
};
disturb('cancelled', fn () => curl_exec($handle), $cancel);
disturb('used again', fn () => curl_exec($handle), $answer);
disturb('cancelled curl_multi_select', fn () => finish(curl_multi_init(), handle("http://$address/")), $cancel);

$flag = new stdClass();
curl_setopt($handle, CURLOPT_HEADERFUNCTION, function () use ($flag) {
    phasync::raiseFlag($flag);
    sleep(1000);
});
disturb('cancelled in a callback', fn () => curl_exec($handle), function ($caller) use ($server, $flag) {
    fgets($client = stream_socket_accept($server));
    fwrite($client, "HTTP/1.1 200 OK\r\n");
    phasync::awaitFlag($flag);
    phasync::cancel($caller);
    phasync::await($caller);
});
?>
--EXPECT--
curl_exec parks: ["/path0",200,"CurlHandle"]
a large POST parks: "/path4194304"
a host name parks: "/path0"
callbacks that sleep parks: [true,["HTTP/1.1 200 OK","Connection: close","Content-Length: 6","","/path0"]]
a callback that throws parks: Exception: mine
curl_multi_select parks: "/path0"
CURLOPT_TIMEOUT_MS parks: [false,true]
a trusted server parks: ["/0",0]
an unknown issuer parks: [false,60]
50 at once by curl_exec: true
50 at once by one multi handle: true
LogicException: curl_exec(): the handle is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
LogicException: curl_setopt(): the handle is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
LogicException: curl_reset(): the handle is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
LogicException: curl_multi_add_handle(): the handle is in use by another coroutine: give each coroutine its own, or share it through a phasync\Pool or phasync\Semaphore
the first user: "/first0"
a download: [true,"/saved0"]
a download and fclose: Error: curl_exec(): the stream or socket was closed by another coroutine while this call waited
a download and proc_close: Error: curl_exec(): the stream or socket was closed by another coroutine while this call waited
cancelled: phasync\CancelledException: The coroutine was cancelled
used again: "/first0"
cancelled curl_multi_select: phasync\CancelledException: The coroutine was cancelled
cancelled in a callback: phasync\CancelledException: The coroutine was cancelled
