--TEST--
Exceptions, timeouts, clients that leave, and more requests than places
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$app = <<<'PHP'
    function fail(string $password) { throw new DomainException("secret\nline"); }
    function finally_says(string $what, Closure $fn) {
        try { echo "$what runs\n"; $fn(); } finally { phasync::shield(fn () => usleep(1000)); echo "$what has ended\n"; }
    }
    return fn (Request $request) => match ($request->path) {
        '/' => new Response('hello'),
        '/throw' => fail('hunter2'),
        '/child' => (function () { phasync::go(fn () => fail('')); sleep(100); })(),
        '/nothing' => null,
        '/teapot' => throw new RequestException('not for the client', 418),
        '/header' => new Response('', 200, ['A' => urldecode($request->query)]),
        '/early' => new Response((function () { yield fail(''); })()),
        '/late' => new Response((function () { yield 'begun'; fail(''); })()),
        '/sleep' => finally_says('sleep', fn () => sleep(100)),
        '/spin' => finally_says('spin', function () { while (true); }),
        '/stream' => new Response((function () { yield 'a'; finally_says('stream', fn () => sleep(100)); })()),
        '/after' => (function () {
            phasync::go(fn () => finally_says('after', fn () => sleep(100)));
            return new Response('answered');
        })(),
    };
    PHP;
$server = new Served($app);
$logged = fn () => preg_replace('~ in /.*~', '', $server->program->expect('^\S+ \[\d+] (.*)'));
say($server->get('/throw?a'));
say($logged());
say($server->program->expect('^    (#0 .*)'));
foreach (['/child', '/nothing', '/header?a%0d%0aB:c', '/early'] as $target) {
    say($server->get($target) . ' | ' . $logged());
}
say($server->get('/teapot'));
foreach (['--http1.1', '--http1.0'] as $protocol) {
    say($server->curl('/late', $protocol, '-o', '/dev/null') . ' | ' . $logged());
}
foreach (['sleep', 'spin', 'stream'] as $name) {
    $client = $server->ask("/$name");
    $server->program->expect("$name runs");
    $name === 'stream' && stream_get_line($client, 4096, "1\r\na\r\n");
    say($server->get('/'));
    fclose($client);
    say($server->program->expect("$name has ended"));
}
echo $server->stop();

$server = new Served($app, '--timeout', '0.2');
foreach (['sleep', 'spin', 'after'] as $name) {
    say($server->get("/$name") . ' | ' . $server->program->expect('has ended') . ' | ' . $server->program->expect('^\S+ \[\d+] (.*)'));
}
echo preg_replace('/^    .*\n/m', '', $server->stop());

$server = new Served($app, '--max-concurrency', '1', '--max-queue', '1');
$running = $server->ask('/sleep');
$server->program->expect('runs');
$two = [$server->ask('/'), $server->ask('/')];
wait_until(fn () => array_filter($two, has_reply(...)) !== []);
fclose($running);
$replies = array_map(reply(...), $two);
sort($replies);
say(implode(', ', $replies));
$two = null;
echo $server->stop();

foreach ([[99], [200, ['A b' => 'c']], [200, ['A' => ["b\0"]]], [200, ['A' => null]], [200, [], "a\nb"], [200, ['A: b']]] as $arguments) {
    show_error(fn () => new phasync\Http\Response('', ...$arguments));
}
?>
--EXPECTF--
500 Internal Server Error
GET /throw?a from 127.0.0.1: DomainException: secret\x0Aline
#0 %s/app.php(7): fail()
500 Internal Server Error | GET /child from 127.0.0.1: DomainException: secret\x0Aline
500 Internal Server Error | GET /nothing from 127.0.0.1: TypeError: The handler must return a phasync\Http\Response, not null
500 Internal Server Error | GET /header?a%c0d%c0aB:c from 127.0.0.1: ValueError: Cannot send the header "A": a header's value holds no CR, LF or other control character
500 Internal Server Error | GET /early from 127.0.0.1: DomainException: secret\x0Aline
418 I'm a teapot
(exit code 18) | GET /late from 127.0.0.1: DomainException: secret\x0Aline
(exit code 56) | GET /late from 127.0.0.1: DomainException: secret\x0Aline
200 hello
sleep has ended
200 hello
spin has ended
200 hello
stream has ended
504 Gateway Timeout | sleep has ended | GET /sleep from 127.0.0.1: Stopped at the timeout of 0.2 s
504 Gateway Timeout | spin has ended | GET /spin from 127.0.0.1: Stopped at the timeout of 0.2 s
200 answered | after has ended | GET /after from 127.0.0.1: Stopped at the timeout of 0.2 s
200 hello, 503 Service Unavailable
sleep has ended
ValueError: Cannot send this response: a status is from 200 to 599
ValueError: Cannot send the header "A b": a header's name is made of letters, digits and !#$%c&'*+-.^_`|~
ValueError: Cannot send the header "A": a header's value holds no CR, LF or other control character
TypeError: Cannot send the header "A": its value must be a string, a number or a list of them
ValueError: Cannot send this response: a reason phrase holds no CR, LF or other control character
no exception
