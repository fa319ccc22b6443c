--TEST--
A page that ends early or badly frees nothing twice: its streams, its body, and the worker's session handler
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

// glibc then fills each block that is freed, so that a later use of one ends the worker.
putenv('USE_ZEND_ALLOC=0');
putenv('USE_TRACKED_ALLOC=1');
putenv('GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.perturb=165');
$settings = ['display_errors=0', 'log_errors=0', 'memory_limit=32M', 'post_max_size=64M'];

$filtered = '$out = fopen("php://memory", "w"); stream_filter_append($out, "string.rot13");';
$server = Served::with($settings, site([
    'object.php' => $filtered . '$xml = XMLReader::open(__FILE__); $again = $xml; echo getmypid();',
    'body.php' => $filtered . 'echo getmypid();',
    'fatal.php' => 'eval("class A {} class A {}");',
    'plain.php' => 'echo getmypid();',
]));
$worker = fetch($server->url, '/plain.php')[2];
foreach (['object' => [], 'body' => [CURLOPT_POSTFIELDS => 'a=1'], 'fatal' => [CURLOPT_POSTFIELDS => 'a=1']] as $page => $options) {
    $status = fetch($server->url, "/$page.php", $options)[0];
    say("$page: $status, " . (fetch($server->url, '/plain.php')[2] === $worker ? 'the same worker' : 'another worker'));
}

// The form takes more memory than the page has, before the session module has started.
$server = Served::with($settings, <<<'PHP'
    final class Sessions extends SessionHandler { function __destruct() { fwrite(STDERR, "the handler is gone\n"); } }
    $sessions = new Sessions();
    session_set_save_handler($sessions, false);
    $alive = WeakReference::create($sessions);
    $page = Handler::classic(fn() => print 'page');
    return function (Request $request) use ($page, $alive) {
        $page($request);
        return new Response($alive->get() === null ? 'gone' : 'alive');
    };
    PHP);
say(fetch($server->url, '/', [CURLOPT_POSTFIELDS => 'a=' . str_repeat('x', 20 << 20)])[2]);
?>
--EXPECT--
object: 200, the same worker
body: 200, the same worker
fatal: 500, the same worker
alive
