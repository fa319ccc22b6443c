<?php

/** Takes the place of php-cgi for PHP's runner: starts `phasync serve` with the test's settings, and asks it for the test. */

declare(strict_types=1);

/** The request that the runner has described in the environment. */
function request_for(string $script): string
{
    $body = getenv('CONTENT_LENGTH') ? (string) stream_get_contents(STDIN) : '';
    $query = (string) getenv('QUERY_STRING');
    $target = '/' . rawurlencode(basename($script)) . ($query === '' ? '' : '?' . strtr($query, [' ' => '%20']));
    $head = getenv('REQUEST_METHOD') . " {$target} HTTP/1.0\r\n";
    $fields = ['HTTP_CONTENT_TYPE' => getenv('CONTENT_TYPE'), 'HTTP_CONTENT_LENGTH' => strlen($body)] + getenv();
    foreach (array_filter($fields) as $name => $value) {
        $head .= str_starts_with($name, 'HTTP_') ? strtr(substr($name, 5), '_', '-') . ": {$value}\r\n" : '';
    }
    return "{$head}\r\n{$body}";
}

/** A connection to the server, or false if that has ended. */
function await_socket(string $path, mixed $server): mixed
{
    while (($connection = @stream_socket_client("unix://{$path}")) === false && proc_get_status($server)['running']) {
        usleep(2000);
    }
    return $connection;
}

$words = array_slice($argv, 1);
$at = array_search('-f', $words, true);
// The runner's other scripts run as they are.
if ($at === false || !is_file("{$words[$at + 1]}t")) {
    pcntl_exec(PHP_BINARY, $words);
}
$script = $words[$at + 1];
$socket = sys_get_temp_dir() . '/serve-' . getmypid();
$flags = ['--listen', "unix:{$socket}", '--workers', '1', '--control', 'off', '--no-compression'];
$serve = [__DIR__ . '/../../php/bin/phasync', 'serve', dirname($script), ...$flags];
$log = tmpfile();
$pipes = [];
$server = proc_open([PHP_BINARY, ...array_slice($words, 0, $at), ...$serve], [['pipe', 'r'], $log, $log], $pipes);

$reply = '';
if (($connection = await_socket($socket, $server)) !== false) {
    fwrite($connection, request_for($script));
    $reply = preg_replace(
        ['~^HTTP/1\.\d 200 .*\n~', '~^HTTP/1\.\d ~'],
        ['', 'Status: '],
        stream_get_contents($connection),
    );
}
proc_terminate($server);
proc_close($server);
rewind($log);
$said = stream_get_contents($log);
echo $reply === '' ? $said : $reply;
if (preg_match('/killed by signal (4|6|7|11)\b/', $said) === 1) {
    echo $said;
    posix_kill(getmypid(), SIGABRT); // So the runner sees a crash.
}
