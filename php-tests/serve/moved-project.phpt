--TEST--
After a deployment and a reload, the scripts of both releases can publish, and the server still stops
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

$release = [
    'app.php' => 'return fn() => phasync\Http\Response::events(phasync\Topic::subscribe("news"));',
    'publish.php' => 'require ' . var_export(__DIR__ . '/../../php/autoload.php', true) . '; phasync\Topic::publish("news", $argv[1]);',
];
[$old, $new, $root] = [site($release), site($release), new_directory()];
symlink($old, "$root/current");
$server = new Served("$root/current/app.php");
$before = $server->workers();

symlink($new, "$root/next");
rename("$root/next", "$root/current");
$server->program->signal(SIGHUP);
wait_until(fn() => array_intersect($before, $server->workers()) === []);

$events = $server->send("GET / HTTP/1.0\r\n\r\n");
stream_get_line($events, 4096, "\r\n\r\n");
foreach (['old' => $old, 'new' => $new] as $name => $folder) {
    echo output_of(Program::command("$folder/publish.php", $name));
    say(stream_get_line($events, 4096, "\n\n"));
}
echo $server->stop(), "stopped\n";
?>
--EXPECT--
data: old
data: new
stopped
