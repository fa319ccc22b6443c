--TEST--
Under php-fpm no state passes from one request to the next, however the request ends
--FILE--
<?php
require __DIR__ . '/../support/setup.php';

$folder = sys_get_temp_dir() . '/phasync-fpm-' . getmypid();
mkdir($folder);
file_put_contents("$folder/fpm.conf", "[global]\nerror_log=$folder/log\n[pool]\nlisten=$folder/socket\npm=static\npm.max_children=1\n");
file_put_contents("$folder/index.php", '<?php require ' . var_export(__DIR__ . '/../support/setup.php', true) . ';' . <<<'PHP'
    class Fatal
    {
        public $context;
        function stream_open() { return true; }
        function stream_cast() { eval('function twice() {} function twice() {}'); }
    }

    $helpers = array_map(fn($task) => @file_get_contents("$task/comm"), glob('/proc/self/task/*'));
    $fiber = new Fiber(fn() => usleep(1));
    $fiber->start();
    echo json_encode([
        'process' => getmypid(),
        'descriptors' => count(preg_grep('/socket|eventpoll/', array_map(fn($fd) => @readlink($fd), glob('/proc/self/fd/*')))),
        'timer threads' => count(array_keys($helpers, "phasync-timer\n")),
        'preempt function' => phasync\ext\set_preempt_function(null),
        'interval' => phasync\ext\preempt_interval(),
        'hooks are off' => $fiber->isTerminated(),
        'error_reporting' => error_reporting(),
    ]), "\n", (int) explode('RssAnon:', file_get_contents('/proc/self/status'))[1], "\n";

    ini_set('phasync.preempt_interval', '0.001');
    $ending = $_SERVER['QUERY_STRING'];
    if ($ending === 'wrapper') {
        stream_wrapper_register('fatal', Fatal::class);
        (new phasync\ext\Poller(fn() => 0, fn() => 0, fn() => 0))->readable(fopen('fatal://', 'r'));
    }
    phasync::run(function () use ($ending) {
        $pairs = array_map(fn() => socket_pair(), range(1, 10));
        $others = array_map(fn($pair) => phasync::go(fn() => fread($pair[0], 1)), $pairs);
        $others[] = phasync::go(fn() => sleep(100));
        $others[] = phasync::go(fn() => phasync::scope(function () { while (true); }));
        echo gethostbyname('localhost'), ' ';
        match ($ending) {
            'return' => array_map(phasync::cancel(...), $others),
            'exit' => exit(),
            'throw' => throw new Exception(),
            'fatal' => eval('function twice() {} function twice() {}'),
            'memory' => ini_set('memory_limit', '16M') . str_repeat('x', 32 << 20),
        };
    });
    echo 'returned';
    PHP);

$settings = array_slice(php_command('-d', 'opcache.file_update_protection=0', '-d', 'display_errors=1', '-d', 'output_buffering=0', '-d', 'html_errors=0'), 1);
$binary = '/usr/sbin/php-fpm' . PHP_MAJOR_VERSION . '.' . PHP_MINOR_VERSION;
$fpm = proc_open([$binary, '-F', '-R', '-y', "$folder/fpm.conf", ...$settings], [2 => tmpfile()], $pipes);
for ($tries = 0; !file_exists("$folder/socket") && $tries < 3000; $tries++) {
    usleep(10_000);
}

function request(string $folder, string $ending): array
{
    $variables = ['SCRIPT_FILENAME' => "$folder/index.php", 'REQUEST_METHOD' => 'GET', 'QUERY_STRING' => $ending];
    $streams = [['file', '/dev/null', 'r'], ['pipe', 'w'], tmpfile()];
    $client = proc_open(['/usr/bin/cgi-fcgi', '-bind', '-connect', "$folder/socket"], $streams, $pipes, null, $variables);
    return explode("\n", explode("\r\n\r\n", stream_get_contents($pipes[1]), 2)[1] ?? '', 3) + ['', '', 'no reply'];
}

$states = $outcomes = $kilobytes = [];
for ($round = 0; $round < 60; $round++) {
    foreach (['return', 'exit', 'throw', 'fatal', 'memory', 'wrapper'] as $ending) {
        [$states[], $kilobytes[$round], $outcome] = request($folder, $ending);
        $outcomes["$ending: " . substr(trim(preg_replace('/\s+/', ' ', $outcome)), 0, 41)] = true;
    }
}
proc_terminate($fpm);
proc_close($fpm);
echo implode("\n", [...array_unique($states), ...array_keys($outcomes)]), "\n";
echo $kilobytes[59] - $kilobytes[20] < 1024 ? 'memory is flat' : "from $kilobytes[20] kB to $kilobytes[59] kB", "\n";
array_map(unlink(...), glob("$folder/*"));
rmdir($folder);
?>
--EXPECTF--
{"process":%d,"descriptors":%d,"timer threads":0,"preempt function":null,"interval":0.02,"hooks are off":true,"error_reporting":%d}
return: 127.0.0.1 returned
exit: 127.0.0.1
throw: 127.0.0.1 Fatal error: Uncaught Exception
fatal: 127.0.0.1 Fatal error: Cannot redeclare %s
memory: 127.0.0.1 Fatal error: Allowed memory siz
wrapper: Fatal error: Cannot redeclare %s
memory is flat
