--TEST--
A function that opens a URL for itself parks
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

$bodies = ['/gif' => "GIF89a\x01\0\x02\0\x80\0\0", '/xml' => '<n>1</n>', '/gz' => gzencode("a\nb\n")];
$fetches = [
    'getimagesize' => fn ($url) => getimagesize("$url/gif")[3],
    'exif_imagetype' => fn ($url) => exif_imagetype("$url/gif"),
    'hash_hmac_file' => fn ($url) => hash_hmac_file('md5', "$url/xml", 'key'),
    'gzopen' => fn ($url) => gzread(gzopen("$url/gz", 'r'), 100),
    'gzfile' => fn ($url) => gzfile("$url/gz"),
    'simplexml_load_file' => fn ($url) => (int) simplexml_load_file("$url/xml"),
    'SimpleXMLElement' => fn ($url) => (int) new SimpleXMLElement("$url/xml", dataIsURL: true),
    'DOMDocument::load' => fn ($url) => ($document = new DOMDocument())->load("$url/xml") ? $document->textContent : null,
    'XMLReader::open' => fn ($url) => XMLReader::open("$url/xml") !== false,
    'a failure' => fn ($url) => @getimagesize("$url/none"),
];
foreach ($fetches as $name => $fetch) {
    compare($name, function () use ($fetch, $bodies) {
        [$server, $address] = listen();
        meanwhile(fn () => serve_http($server, fn ($path) => $bodies[$path] ?? "HTTP/1.1 404 Not Found\r\n\r\n"));
        return $fetch("http://$address");
    });
    [$silent, $address] = listen();
    disturb('  cancelled', fn () => $fetch("http://$address"), phasync::cancel(...));
}

[$server, $address] = listen();
libxml_set_streams_context(stream_context_create(['http' => ['user_agent' => 'first']]));
disturb("libxml's context is replaced before a redirect", fn () => (string) simplexml_load_file("http://$address/"), function () use ($server) {
    libxml_set_streams_context(stream_context_create());
    answer_http(stream_socket_accept($server), fn () => "HTTP/1.1 302 Found\r\nLocation: /next\r\n\r\n");
    preg_match('/User-Agent: (\w+)/', stream_get_line($client = stream_socket_accept($server), 9999, "\r\n\r\n"), $agent);
    fwrite($client, "HTTP/1.0 200 OK\r\n\r\n<n>$agent[1]</n>");
});
?>
--EXPECT--
getimagesize parks: "width=\"1\" height=\"2\""
  cancelled: phasync\CancelledException: The coroutine was cancelled
exif_imagetype parks: 1
  cancelled: phasync\CancelledException: The coroutine was cancelled
hash_hmac_file parks: "6cd00167dd3f90e0874da7575d730273"
  cancelled: phasync\CancelledException: The coroutine was cancelled
gzopen parks: "a\nb\n"
  cancelled: phasync\CancelledException: The coroutine was cancelled
gzfile parks: ["a\n","b\n"]
  cancelled: phasync\CancelledException: The coroutine was cancelled
simplexml_load_file parks: 1
  cancelled: phasync\CancelledException: The coroutine was cancelled
SimpleXMLElement parks: 1
  cancelled: phasync\CancelledException: The coroutine was cancelled
DOMDocument::load parks: "1"
  cancelled: phasync\CancelledException: The coroutine was cancelled
XMLReader::open parks: true
  cancelled: phasync\CancelledException: The coroutine was cancelled
a failure parks: false
  cancelled: phasync\CancelledException: The coroutine was cancelled
libxml's context is replaced before a redirect: "first"
