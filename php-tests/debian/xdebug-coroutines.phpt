--TEST--
The manual's commands for Xdebug stop at a breakpoint in a handler, and step over a wait in a script
--FILE--
<?php
require __DIR__ . '/../support/pages.php';
require __DIR__ . '/../support/xdebug.php';

$page = file_get_contents(__DIR__ . '/../../docs/debugging.md');
preg_match('/phasync serve app\.php (.*?) +#/', $page, $flags);
preg_match('/ php (-d .*) script\.php/', $page, $settings);
$root = site([
    'app.php' => "\nreturn function () {\n\$word = 'before';\nusleep(1000);\nreturn new phasync\Http\Response(\$word);\n};",
    'script.php' => 'require ' . var_export(__DIR__ . '/../../php/autoload.php', true) . ";\n"
        . "\$job = function () {\nusleep(1000);\necho 'job ';\n};\nphasync::all([\$job, \$job]);",
]);
[$ide, $address] = listen();
$debug = fn(array $arguments) => new Program(['env', 'XDEBUG_MODE=debug', 'XDEBUG_TRIGGER=1', ...Program::command(
    '-dzend_extension=xdebug',
    '-dopcache.jit=disable',
    '-dopcache.jit_buffer_size=0',
    '-dxdebug.client_host=127.0.0.1',
    '-dxdebug.client_port=' . explode(':', $address)[1],
    '-dxdebug.connect_timeout_ms=30000',
    ...$arguments,
)]);
$runTo = function (string $file, int $line) use ($ide, $root) {
    dbgp($session = stream_socket_accept($ide, 30), null);
    dbgp($session, "breakpoint_set -i 1 -t line -f file://$root/$file -n $line");
    fwrite($session, "run -i 2\0");
    return $session;
};
$place = fn(string $packet) => preg_match('~filename="\S*/(\S+)" lineno="(\d+)"~', $packet, $at) ? "$at[1]:$at[2]" : $packet;

// A session ends if the command restarts PHP, and another begins.
$server = $debug([COMMAND, 'serve', "$root/app.php", '--listen', '0', ...explode(' ', $flags[1])]);
$found = [];
while ($found === []) {
    $session = $runTo('app.php', 5);
    wait_until(function () use ($server, $session, &$found) {
        $server->readSoFar();
        return preg_match('~Listening on http://(\S+)\n~', $server->said, $found) === 1 || has_reply($session);
    });
}
$client = ask(connect("tcp://$found[1]"), '/');
say($place(dbgp($session, null)));
dbgp($session, 'property_set -i 3 -n $word -- ' . base64_encode('"changed"'));
dbgp($session, 'detach -i 4');
say(reply($client));
$server->signal(SIGTERM);
say('exit code ' . $server->finish());

$script = $debug([...explode(' ', $settings[1]), "$root/script.php"]);
$session = $runTo('script.php', 3);
say($place(dbgp($session, null)) . ', then ' . $place(dbgp($session, 'step_over -i 3')));
dbgp($session, 'detach -i 4');
say('exit code ' . $script->finish() . ': ' . trim($script->said));
?>
--EXPECT--
app.php:5
200 changed
exit code 0
script.php:3, then script.php:4
exit code 0: job job
