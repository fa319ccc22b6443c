--TEST--
A page is told of its own script and release, and its cycles end with it
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

$about = 'usleep(1000); echo getlastmod(), " ", json_encode(getmyinode() === fileinode(__FILE__));';
$root = site([
    'a.php' => $about,
    'b.php' => $about,
    // The second object takes the handle of the first, between two switches.
    'cycle.php' => 'class Cycle { public $self; function __destruct() { echo "ended in ", $_GET["name"]; } }
        $first = new stdClass(); usleep(1000); unset($first); $cycle = new Cycle(); $cycle->self = $cycle; unset($cycle);',
]);
touch("$root/a.php", 1000);
touch("$root/b.php", 2000);
$server = new Served($root);
array_map(fn ($target) => say($server->get($target)), ['/a.php', '/b.php', '/cycle.php?name=a', '/cycle.php?name=b']);
echo $server->stop();

$release = 'echo basename($_SERVER["DOCUMENT_ROOT"]), " ", basename(__DIR__);';
$top = site(['one/index.php' => $release, 'two/index.php' => $release]);
symlink('one', "$top/current");
$server = new Served("$top/current", '--isolation=process');
say($server->get('/'));
unlink("$top/current");
symlink('two', "$top/current");
say($server->get('/'));
echo $server->stop();
?>
--EXPECT--
200 1000 true
200 2000 true
200 ended in a
200 ended in b
200 one one
200 two two
