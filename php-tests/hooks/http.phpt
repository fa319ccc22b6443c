--TEST--
The http:// wrapper parks, and each fetch keeps its own headers and errors
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

$reply = fn ($path, $body) => match ($path) {
    '/missing' => "HTTP/1.1 404 Not Found\r\n\r\n",
    '/moved' => "HTTP/1.1 302 Found\r\nLocation: /here\r\n\r\n",
    '/chunked' => "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n",
    '/meta' => '<head><meta name="author" content="nobody"></head>' . str_repeat(' ', 20_000),
    default => "$path$body",
};
$post = stream_context_create(['http' => ['method' => 'POST', 'header' => 'Content-Type: text/plain', 'content' => '+body']]);
$fetches = [
    'file_get_contents' => fn ($base) => file_get_contents("$base/a"),
    'POST' => fn ($base) => file_get_contents("$base/a", context: $post),
    'a redirect' => fn ($base) => file_get_contents("$base/moved"),
    'chunks' => fn ($base) => file_get_contents("$base/chunked"),
    'a 404' => fn ($base) => file_get_contents("$base/missing"),
    'fopen' => fn ($base) => fgets(fopen("$base/a", 'r')),
    'file' => fn ($base) => file("$base/a"),
    'readfile' => fn ($base) => readfile("$base/a"),
    'copy' => fn ($base) => copy("$base/a", $path = temporary_path()) ? file_get_contents($path) : null,
    'get_headers' => fn ($base) => get_headers("$base/a"),
    'get_meta_tags' => fn ($base) => get_meta_tags("$base/meta"),
    'md5_file' => fn ($base) => md5_file("$base/a") === md5('/a'),
    'sha1_file' => fn ($base) => sha1_file("$base/a") === sha1('/a'),
    'hash_file' => fn ($base) => hash_file('md5', "$base/a") === md5('/a'),
    'SplFileObject' => fn ($base) => (new SplFileObject("$base/missing"))->fgets(),
];
foreach ($fetches as $name => $fetch) {
    compare($name, function () use ($fetch, $reply) {
        [$server, $address] = listen();
        meanwhile(fn () => serve_http($server, $reply));
        return $fetch("http://$address");
    });
}
compare('a timeout', function () {
    [$server, $address] = listen();
    meanwhile();
    return file_get_contents("http://$address/", context: stream_context_create(['http' => ['timeout' => 0.02]]));
});

phasync::run(function () {
    [$server, $address] = listen();
    $paths = array_map(fn ($number) => "/$number", range(1, 200));
    $fetch = function ($path) use ($address) {
        $body = file_get_contents("http://$address$path");
        return in_array('Content-Length: ' . strlen($path), http_get_last_response_headers()) ? $body : 'wrong headers';
    };
    // PHP 8.5 deprecates the variable as soon as it compiles the name.
    $fetch = PHP_VERSION_ID >= 80400 ? $fetch : eval('return function ($path) use ($address) {
        $body = file_get_contents("http://$address$path");
        return in_array("Content-Length: " . strlen($path), $http_response_header) ? $body : "wrong headers";
    };');
    $fetches = array_map(fn ($path) => phasync::go($fetch, [$path]), $paths);
    serve_together($server, 200);
    echo '200 at once: ', json_encode(array_map(phasync::await(...), $fetches) === $paths), "\n";
});

[$server, $address] = listen();
disturb('its context is changed', fn () => file_get_contents("http://$address/a", context: $post), function () use ($server, $post, $reply) {
    $client = stream_socket_accept($server);
    stream_context_set_option($post, 'http', 'method', str_repeat('X', 3));
    answer_http($client, $reply);
});

$known = get_resources('stream');
disturb('its stream is not listed', fn () => file_get_contents("http://$address/a"), function () use ($server, $known, $reply) {
    array_map(fclose(...), array_diff_key(get_resources('stream'), $known));
    answer_http(stream_socket_accept($server), $reply);
});
disturb('cancelled', fn () => file_get_contents("http://$address/a"), phasync::cancel(...));
?>
--EXPECT--
file_get_contents parks: "/a"
POST parks: "/a+body"
a redirect parks: "/here"
chunks parks: "abc"
a 404 parks: false [file_get_contents(http://127.0.0.1:N/missing): Failed to open stream: HTTP request failed! HTTP/1.1 404 Not Found ]
fopen parks: "/a"
file parks: ["/a"]
/a/areadfile parks: 2
copy parks: "/a"
get_headers parks: ["HTTP/1.1 200 OK","Connection: close","Content-Length: 2"]
get_meta_tags parks: {"author":"nobody"}
md5_file parks: true
sha1_file parks: true
hash_file parks: true
SplFileObject parks: RuntimeException: SplFileObject::__construct(http://127.0.0.1:N/missing): Failed to open stream: HTTP request failed! HTTP/1.1 404 Not Found 
a timeout parks: false [file_get_contents(http://127.0.0.1:N/): Failed to open stream: HTTP request failed!]
200 at once: true
its context is changed: "/a+body"
its stream is not listed: "/a"
cancelled: phasync\CancelledException: The coroutine was cancelled
