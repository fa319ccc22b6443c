--TEST--
phasync.disable_hooks turns families off, and php --ri lists the rest
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

function active(string $setting): string
{
    exec(implode(' ', array_map(escapeshellarg(...), php_command('-d', "phasync.disable_hooks=$setting", '--ri', 'phasync'))), $lines);
    return implode('', preg_grep('/^Hooks/', $lines));
}
echo active(''), "\n", active('curl,dns'), "\n", active('all'), "\n";

[$near, $far] = socket_pair();
stream_set_timeout($near, 0, 10_000);
[$server, $address] = listen();
$calls = [
    'sleep' => fn () => usleep(1000),
    'sockets' => fn () => fgets($near),
    'select' => function () use ($near) {
        [$read, $none] = [[$near], null];
        stream_select($read, $none, $none, 0, 1000);
    },
    'dns' => fn () => gethostbyname('localhost'),
    'processes' => fn () => exec('sleep 0.3'),
    'files' => fn () => fsync(fopen(temporary_path(), 'w')),
    'curl' => function () use ($address) {
        curl_setopt_array($handle = curl_init("http://$address/"), [CURLOPT_TIMEOUT_MS => 300, CURLOPT_PROXY => '']);
        curl_exec($handle);
    },
];
foreach (['', ...array_keys($calls), 'all'] as $setting) {
    ini_set('phasync.disable_hooks', $setting);
    $blocking = array_filter($calls, fn ($call) => !phasync::run(fn () => parks($call)));
    echo "\"$setting\" leaves blocking: [", implode(' ', array_keys($blocking)), "]\n";
}
echo outcome(fn () => ini_set('phasync.disable_hooks', 'slep')), "\n";
?>
--EXPECT--
Hooks => sleep, sockets, select, dns, processes, files, curl, databases, computing
Hooks => sleep, sockets, select, processes, files, databases, computing
Hooks => none
"" leaves blocking: []
"sleep" leaves blocking: [sleep]
"sockets" leaves blocking: [sockets]
"select" leaves blocking: [select]
"dns" leaves blocking: [dns]
"processes" leaves blocking: [processes]
"files" leaves blocking: [files]
"curl" leaves blocking: [curl]
"all" leaves blocking: [sleep sockets select dns processes files curl]
false [phasync.disable_hooks does not know "slep": it takes all, or any of sleep, sockets, select, dns, processes, files, curl, databases, computing]
