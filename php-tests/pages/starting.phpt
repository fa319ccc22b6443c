--TEST--
The server starts under settings that are meant for pages, and follows the link that it was started in
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

$root = site([
    'index.php' => 'class Page {} echo ini_get("memory_limit");',
    'large.php' => 'echo strlen(str_repeat("x", 8 << 20));',
]);
$server = Served::with(['memory_limit=2M', 'display_errors=0', 'log_errors=1'], $root);
say($server->get('/') . ', ' . $server->get('/large.php'));
say($server->program->expect('(Allowed memory size of \d+)'));

$cache = ['memory_limit=64M', 'opcache.enable_cli=1', 'opcache.file_cache=' . new_directory(), 'opcache.file_cache_only=1', 'opcache.jit=off'];
$server = Served::with($cache, $root);
say($server->get('/') . ', ' . $server->get('/'));
say(preg_match('/Pages run in .*/', $server->program->said, $line) ? $line[0] : $server->program->expect('(Pages run in .*)'));
$words = [...array_map(fn($setting) => "-d$setting", $cache), COMMAND, 'serve', $root, '--listen=127.0.0.1:0', '--workers=1'];
say((new Program(Program::command(...$words, ...['--isolation=isolate'])))->expect('(With opcache.* process)'));

$top = site(['one/public/index.php' => 'echo "one";', 'two/public/index.php' => 'echo "two";']);
symlink('one', "$top/current");
chdir("$top/current");
putenv("PWD=$top/current");
$server = new Served('public');
say($server->get('/'));
symlink('two', "$top/next");
rename("$top/next", "$top/current");
wait_until(fn() => $server->get('/') !== '200 one');
say($server->get('/'));

// A variable that names another directory is out of date.
say((new Served('public'))->get('/'));
chdir(__DIR__);
?>
--EXPECT--
200 2M, 500 
Allowed memory size of 2097152
200 64M, 200 64M
Pages run in a pool of processes, since opcache.file_cache_only cannot serve several requests in one
With opcache.file_cache_only, pages need the isolation process
200 one
200 two
200 one
