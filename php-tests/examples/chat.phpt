--TEST--
examples/chat.php serves its page, and carries what one guest says to the others
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$server = new Served(__DIR__ . '/../../examples/chat.php', '--workers', '2');
say($server->curl('/', '-o', '/dev/null', '-w', '%{http_code} %{content_type}'));
say($server->curl('/room', '-H', 'Origin: http://elsewhere.test', '-o', '/dev/null', '-w', '%{http_code}'));
echo $server->python(<<<'PY'
    import json
    async with websockets.connect(url + '/room', origin='http' + url[2:]) as first:
        print(json.loads(await first.recv())['text'])
        async with websockets.connect(url + '/room') as second:
            await second.send('<b>hello')
        print([json.loads(await first.recv())['text'] for _ in range(3)])
    PY), $server->stop();
?>
--EXPECT--
200 text/html
403
has joined
['has joined', '<b>hello', 'has left']
