--TEST--
With the extension, a child lets go of its parent's clients and dies with it
--FILE--
<?php
require __DIR__ . '/../support/Program.php';

phasync::run(function () {
    $path = sys_get_temp_dir() . '/phasync-detach-' . getmypid();
    [$tcp, $address] = listen();
    foreach ([[$tcp, "tcp://$address"], [stream_socket_server("unix://$path"), "unix://$path"]] as [$server, $url]) {
        [$client, $accepted] = [stream_socket_client($url), stream_socket_accept($server)];
        [$ownClient, $own] = [stream_socket_client($url), stream_socket_accept($server)];
        $child = phasync::go(fn () => phasync::fork(fn () => fread($own, 10)));
        fclose($accepted);
        stream_set_timeout($client, 20);
        var_dump(fread($client, 1) === '' && feof($client));
        fwrite($ownClient, 'kept');
        echo phasync::await($child), "\n";
    }
    unlink($path);
});

$program = Program::ofCode('phasync::fork(function () { say(getmypid()); while (true) {} });');
$child = (int) $program->expect('\d+');
$program->signal(SIGKILL);
wait_until(fn () => !is_running($child));

// This one is registered before the library is loaded.
$early = 'register_shutdown_function(fn () => print "shutdown\n");
    require "' . __DIR__ . '/../support/setup.php";
    show_error(fn () => phasync::fork(fn () => eval("function listen() {}")));';
$program = new Program(php_command('-d', 'display_errors=0', '-d', 'log_errors=0', '-r', $early));
$program->finish();
echo $program->said;

show_error(fn () => phasync\ext\detach([]));
show_error(fn () => phasync\ext\quit());
?>
--EXPECTF--
bool(true)
kept
bool(true)
kept
phasync\ProcessException: The child process had a fatal error: Cannot redeclare %s
shutdown
LogicException: Only a forked child may call this
LogicException: Only a forked child may call this
