--TEST--
A recursive walk of lists and maps reaches every node under the tracing JIT
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

$root = site(['index.php' => <<<'PHP'
    class Node {
        public $source;
        function __construct(public array $nodes) {}
        function set(object $source): void { $this->source = $source; foreach ($this->nodes as $node) { $node->set($source); } }
    }
    mt_srand((int) $argv[1]);
    for ($round = 0; $round < 30; $round++) {
        $all = array_map(fn () => new Node([]), range(0, 200));
        foreach ($all as $n => $node) { if ($n > 0) { $at = mt_rand(max(0, $n - 6), $n - 1); $all[$at]->nodes[$at % 4 ? count($all[$at]->nodes) : "k$n"] = $node; } }
        $all[0]->set($source = new stdClass());
        count(array_filter($all, fn ($node) => $node->source === $source)) === 201 || exit('skipped');
    }
    echo 'whole';
    PHP]);
$jit = ['opcache.enable_cli=1', 'opcache.jit=tracing', 'opcache.jit_buffer_size=32M'];
// With these, PHP 8.2 by itself skips nodes or crashes.
foreach ([1, 7, 13, 65] as $seed) {
    say(output_of(Program::command(...preg_filter('/^/', '-d', $jit), ...["$root/index.php", $seed])));
}
?>
--EXPECT--
whole
whole
whole
whole
