--TEST--
Laravel and Twig render 100 users' pages at once, with waits in controller, view and __get, and none is wrong
--FILE--
<?php
require __DIR__ . '/../support/engines.php';
in_each_engine(__FILE__, __COMPILER_HALT_OFFSET__, '-d', 'auto_prepend_file=' . __DIR__ . '/../support/isolates.php', '-d', 'memory_limit=-1', '-d', 'phasync.preempt_interval=20');
__halt_compiler();

require dirname(ini_get('auto_prepend_file')) . '/laravel.php';
require_once 'Twig/autoload.php';

#[phasync\Shared]
class Load {
    static $now = 0, $most = 0;
    static function during(Closure $fn) { self::$most = max(self::$most, ++self::$now); try { return $fn(); } finally { self::$now--; } }
}
function report($name, $pages, $expected) {
    $wrong = array_filter($pages, fn($page, $index) => trim($page) !== $expected($index % 100 + 1), ARRAY_FILTER_USE_BOTH);
    echo "$name: ", count($pages), ' pages, ', count($wrong), ' wrong, ', Load::$most, " at once\n", $wrong ? substr(reset($wrong), 0, 300) : '';
    Load::$most = 0;
}
$page = fn($user) => "<title>user$user</title><p>user$user user$user user$user user$user</p>";
$get = fn($kernel, $me) => Load::during(fn() => laravel_reply($kernel, "/page?user=user$me&wait=" . (1000 + $me * 37 % 2000))->getContent());

// The first hundred also load the classes and compile the views, all at once.
$fresh = fn() => in_isolates(100, fn($me) => $get(boot_laravel(), $me));
report('Laravel, booted for each', [...$fresh(), ...$fresh()], $page);

$kept = array_map(fn() => [$isolate = new phasync\Isolate(), $isolate->run(boot_laravel(...))], range(0, 99));
$round = fn($shift) => phasync::run(fn() => array_map(phasync::await(...), array_map(
    fn($me) => phasync::go(fn() => $kept[($me + $shift) % 100][0]->run(fn() => $get($kept[($me + $shift) % 100][1], $me))),
    range(1, 100),
)));
report('Laravel, with the boot kept', [...$round(0), ...$round(7)], $page);

$twig = new Twig\Environment(new Twig\Loader\ArrayLoader([
    'layout' => '<title>{% block title %}{% endblock %}</title>{{ nap() }}{% block body %}{% endblock %}',
    'page' => '{% extends "layout" %}{% block title %}{{ user }}{% endblock %}'
        . '{% block body %}{% set inner %}{{ visitor.name }} {{ user }}{% endset %}<p>{{ user }} {{ inner }} {{ visitor.name }}</p>{% endblock %}',
]));
$twig->addFunction(new Twig\TwigFunction('nap', fn() => usleep(1000)));
report('Twig, with one environment for all', in_isolates(100, fn($me) => Load::during(fn() => $twig->render('page', [
    'user' => "user$me",
    'visitor' => new class($me) { function __construct(private $id) {} function __isset($name) { return true; } function __get($name) { usleep(1000); return "user$this->id"; } },
]))), $page);
?>
--EXPECT--
Laravel, booted for each: 200 pages, 0 wrong, 100 at once
Laravel, with the boot kept: 200 pages, 0 wrong, 100 at once
Twig, with one environment for all: 100 pages, 0 wrong, 100 at once
