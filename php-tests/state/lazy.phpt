--TEST--
Coroutines that use one lazy property, or from PHP 8.4 on one lazy object, all get its value
--FILE--
<?php
require __DIR__ . '/../support/engines.php';
in_each_engine(__FILE__, __COMPILER_HALT_OFFSET__, '-d', 'auto_prepend_file=' . __DIR__ . '/../support/isolates.php');
__halt_compiler();

class Model {
    public string $posts;
    function __construct() { unset($this->posts); }
    function __get($name) { usleep(1000); return $this->posts = 'loaded'; }
}
$model = new Model();
show('__get', together(3, fn() => $model->posts));

if (PHP_VERSION_ID < 80400) {
    exit;
}
class User { public string $name; public array $roles = []; }
$class = new ReflectionClass(User::class);
$uses = [
    fn($user) => $user->name,
    fn($user) => $user->name,
    fn($user) => isset($user->name) ? 'ann' : 'unset',
    fn($user) => json_decode(json_encode($user))->name,
    fn($user) => get_object_vars($user)['name'],
    fn($user) => (clone $user)->name,
    function ($user) { gc_collect_cycles(); $name = &$user->name; return $name; },
];
$kinds = [
    'ghost' => fn($before) => $class->newLazyGhost(function ($user) use ($before) { $before(); $user->name = 'ann'; }),
    'ghost, variadic' => fn($before) => $class->newLazyGhost(function (...$all) use ($before) { $before(); $all[0]->name = 'ann'; }),
    'proxy' => fn($before) => $class->newLazyProxy(function () use ($before) { $before(); $user = new User(); $user->name = 'ann'; return $user; }),
];
foreach ($kinds as $kind => $make) {
    foreach ([1, 2] as $needed) {
        $calls = 0;
        $user = $make(function () use (&$calls, $needed) { usleep(1000); usleep(1000); ++$calls < $needed && throw new Exception(); });
        $names = together(count($uses), function ($me) use ($uses, $user) { try { return $uses[$me - 1]($user); } catch (Exception) { return 'failed'; } });
        if ($names !== [$needed === 1 ? 'ann' : 'failed', ...array_fill(0, count($uses) - 1, 'ann')] || $calls !== $needed) {
            show($kind, $calls, $names);
        }
    }
}
?>
--EXPECT--
__get: ["loaded","loaded","loaded"]
