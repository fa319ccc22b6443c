--TEST--
The library's imports point one way, and its classes form no cycle
--FILE--
<?php
$source = realpath(__DIR__ . '/../../php/src');
// From the top. A folder may import those after it.
$layers = ['Inspect', 'Promises', 'Pools', 'Flow', 'Process', 'Topics', 'Extension', 'Spawner', 'NativeSpawner', 'Loop', 'Driver', 'Sync', 'Task', 'Io', 'Structure', 'Core'];

$uses = [];
foreach (new RecursiveIteratorIterator(new RecursiveDirectoryIterator($source, FilesystemIterator::SKIP_DOTS)) as $file) {
    $name = strtr(substr($file, strlen($source) + 1, -4), '/', '\\');
    $class = $name === 'phasync' ? $name : "phasync\\$name";
    $namespace = substr($class, 0, (int) strrpos($class, '\\'));
    $uses[$class] = [];
    foreach (PhpToken::tokenize(file_get_contents($file)) as $token) {
        if ($token->is([T_STRING, T_NAME_QUALIFIED, T_NAME_FULLY_QUALIFIED])) {
            $isClass = $token->text !== 'phasync' || $namespace !== 'phasync';
            $uses[$class] += $isClass ? [ltrim($token->text, '\\') => true, "$namespace\\$token->text" => true] : [];
        }
    }
    if (preg_match('/\bphasync::\w+\(/', preg_replace('~/\*.*?\*/|//[^\n]*|\'[^\']*\'|"[^"]*"~s', '', file_get_contents($file)))) {
        $uses[$class]['phasync'] = true;
    }
}
$layerOf = fn($class) => array_search(str_starts_with($class, 'phasync\Internal') ? explode('\\', $class)[2] : '', $layers);
foreach ($uses as $class => $used) {
    $uses[$class] = array_diff_key(array_intersect_key($used, $uses), [$class => true]);
    foreach ($uses[$class] as $other => $_) {
        if ($layerOf($class) !== false && $layerOf($other) !== false && $layerOf($other) < $layerOf($class)) {
            echo "$class imports $other, which is above it\n";
        }
        if (str_contains($class, '\Internal\\') && str_starts_with($other, 'phasync\Console')) {
            echo "$class imports $other, which is the command's\n";
        }
    }
}
echo count($uses) > 50 && isset($uses['phasync']['phasync\Internal\Loop']) ? "classes read\n" : "too few classes\n";

// What is left after taking away, again and again, those that use nothing left or that nothing left uses.
do {
    $count = count($uses);
    $used = array_merge(...array_values($uses));
    $uses = array_filter(array_intersect_key($uses, $used), fn($others) => array_intersect_key($others, $uses) !== []);
} while (count($uses) < $count);
echo 'in a cycle: ', json_encode(array_keys($uses), JSON_UNESCAPED_SLASHES), "\n";
?>
--EXPECT--
classes read
in a cycle: []
