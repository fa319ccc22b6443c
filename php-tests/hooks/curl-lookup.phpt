--TEST--
A transfer that ends during a slow name lookup does not wait for it, and an idle multi handle lets others run
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

// A label of over 63 bytes cannot be put in a query, so no name server is asked.
$code = 'require $argv[1];
    $handle = function (int $milliseconds) {
        curl_setopt_array($curl = curl_init("http://" . str_repeat("x", 64)), [CURLOPT_TIMEOUT_MS => $milliseconds, CURLOPT_PROXY => ""]);
        return $curl;
    };
    $start = time();
    phasync::run(function () use ($handle) {
        var_dump(curl_exec($curl = $handle(50)), curl_errno($curl) === CURLE_OPERATION_TIMEDOUT);
        show_error(fn () => phasync::run(fn () => curl_exec($handle(0)), timeout: 0.05));
        curl_multi_add_handle($multi = curl_multi_init(), $curl = $handle(0));
        curl_multi_exec($multi, $running);
        var_dump($running, curl_multi_remove_handle($multi, $curl));
    });
    echo time() - $start < 30 ? "before" : "after", " the lookups ended\n";';
$delay = ['-P', '/etc/resolv.conf', '-e', 'trace=openat', '-e', 'inject=openat:delay_enter=40000000'];
$command = php_command('-r', $code, __DIR__ . '/../support/setup.php');
// PHP shows its errors in its output, and strace remarks on threads that end during a delay.
$process = proc_open(['strace', '-f', '--quiet=all', '-o', '/dev/null', ...$delay, ...$command], [1 => ['pipe', 'w'], 2 => ['null']], $pipes);
do {
    echo $line = fgets($pipes[1]);
} while ($line !== false && !str_contains($line, 'lookups'));
// It would sit out the delay.
proc_terminate($process, SIGKILL);

compare('a multi handle with no descriptor', function () {
    meanwhile();
    return curl_multi_select(curl_multi_init());
});
?>
--EXPECTF--
bool(false)
bool(true)
phasync\TimeoutException: %s
int(1)
int(0)
before the lookups ended
a multi handle with no descriptor parks: 0
