--TEST--
A PSR-15 application, on the factories of two libraries
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$application = <<<'PHP'
    return Handler::psr15(new class ($factory) {
        public function __construct(private object $factory) {}

        public function handle(Psr\Http\Message\ServerRequestInterface $request): Psr\Http\Message\ResponseInterface
        {
            $response = $this->factory->createResponse(202, 'Taken')->withHeader('Set-Cookie', ['a=1', 'b=2']);
            if ($request->getUri()->getPath() === '/echo') {
                return $response->withBody($request->getBody());
            }
            if ($request->getUri()->getPath() === '/globals') {
                $files = array_map(fn ($it) => [$it->getClientFilename(), $it->getClientMediaType(), $it->getError(), $it->getSize()], $request->getUploadedFiles());
                return $response->withBody($this->factory->createStream(json_encode([$request->getCookieParams(), $files])));
            }
            $file = $request->getUploadedFiles()['f'][0] ?? null;
            $file?->moveTo(__DIR__ . '/moved');
            $response->getBody()->write(json_encode([
                $request->getMethod(), (string) $request->getUri(), $request->getProtocolVersion(), $request->getHeader('a'), $request->getHeader('host'),
                $request->getQueryParams(), $request->getCookieParams(), $request->getParsedBody(), (string) $request->getBody(),
                $request->getServerParams()['REMOTE_ADDR'], preg_grep('/^HTTP_/', array_keys($request->getServerParams())),
                $file ? [$file->getClientFilename(), $file->getSize(), filesize(__DIR__ . '/moved')] : null,
            ], JSON_UNESCAPED_SLASHES));
            return $response;
        }
    }, $factory);
    PHP;
file_put_contents($file = new_directory() . '/data', $data = random_bytes(3_000_000));
file_put_contents($small = "$file.small", substr($data, 0, 1_000_000));
$globals = ['-HCookie: a[b]=1; a[]=%202+; c.d=1; c_d=2; e; f=1; f[g]=2; h%20i=1; =j', '-F', 'none=;filename=', '-F', "large=@$file", '-F', "fits=@$small", '-F', 'MAX_FILE_SIZE=10', '-F', "over=@$small"];
$page = new Served('return Handler::classic(fn () => print json_encode([$_COOKIE, array_map(fn ($it) => [$it["name"], $it["type"], $it["error"], $it["size"]], $_FILES)]));');
say($ofPhp = $page->curl('/', ...$globals) . $page->stop());
$outputs = [];
foreach (['Nyholm/Psr7' => 'Nyholm\Psr7\Factory\Psr17Factory', 'GuzzleHttp/Psr7' => 'GuzzleHttp\Psr7\HttpFactory'] as $package => $class) {
    $server = new Served("require '/usr/share/php/$package/autoload.php'; \$factory = new $class(); $application");
    $outputs[] = implode("\n", [
        $server->curl('/a%20b?c[]=d', '-H', 'Host: h:1', '-H', 'A: 1', '-H', 'a: 2', '-H', 'Proxy: p', '-H', 'X_Forwarded_For: x', '-b', 'e=f', '-d', 'g=h'),
        $server->curl('//a', '--http2-prior-knowledge', '-H', 'Host: h', '-F', 'a=b', '-F', "f[]=@$small"),
        ($ours = $server->curl('/globals', ...$globals)) === $ofPhp ? 'as PHP has them' : $ours,
        json_encode($server->curl('/echo', '-H', 'Content-Type: a/b', '--data-binary', "@$file") === $data),
        $server->raw("GET /echo HTTP/1.0\r\n\r\n"),
        reply($server->send("GET / HTTP/1.1\r\nHost: a:b:c\r\n\r\n")),
    ]) . $server->stop();
}
say(implode("\n--\n", array_unique($outputs)));
show_error(fn () => phasync\Http\Handler::psr15(new class { function handle() {} }, new stdClass()));
?>
--EXPECT--
[{"a":{"b":"1","0":" 2+"},"c_d":"1","e":"","f":{"g":"2"},"h%20i":"1"},{"none":["","",4,0],"large":["data","",1,0],"fits":["data.small","application\/octet-stream",0,1000000],"over":["data.small","",2,0]}]
["POST","http://h:1/a%20b?c%5B%5D=d","1.1",["1","2"],["h:1"],{"c":["d"]},{"e":"f"},{"g":"h"},"g=h","127.0.0.1",[],null]
["POST","http://h//a","2.0",[],["h"],[],[],{"a":"b"},"","127.0.0.1",[],["data.small",1000000,1000000]]
as PHP has them
true
HTTP/1.1 202 Taken|Set-Cookie: a=1|Set-Cookie: b=2|Content-Length: 0|Connection: close||
400 Bad Request
TypeError: Argument $factories must include a Psr\Http\Message\ServerRequestFactoryInterface
