--TEST--
A request that is preempted just before it waits for its client does not miss the news
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

putenv('PHASYNC_TEST_SETTINGS=' . getenv('PHASYNC_TEST_SETTINGS') . ' -d phasync.preempt_interval=0.0001');
$server = new Served(<<<'PHP'
    return fn (Request $request) => new Response((function () {
        for ($count = 0; $count < 200; $count++) yield str_repeat('a', 1_000_000);
    })(), 200, ['Content-Length' => 200_000_000]);
    PHP, '--max-buffered', '1M');
$reader = $server->ask('/');
stream_get_line($reader, 4096, "\r\n\r\n");
stream_set_read_buffer($reader, 0);
stream_set_timeout($reader, 10);
for ($size = 0; $size < 200_000_000 && ($piece = fread($reader, 1 << 20)); $size += strlen($piece));
say("$size");
?>
--EXPECT--
200000000
