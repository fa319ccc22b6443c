--TEST--
The stubs say what reflection says
--FILE--
<?php
require __DIR__ . '/../support/setup.php';

$describe = <<<'PHP'
    $own = fn(array $names) => array_filter($names, fn($name) => str_starts_with($name, 'phasync\\'));
    $signature = fn($function) => implode(' ', [
        $function->name,
        ...array_map(
            fn($one) => "($one->name: {$one->getType()}" . ($one->isOptional() ? ' = ' . json_encode($one->getDefaultValue()) . ')' : ')'),
            $function->getParameters(),
        ),
        $function->getReturnType(),
    ]);
    $lines = $own(array_keys(get_defined_constants()));
    foreach ($own(array_merge(...array_values(get_defined_functions()))) as $name) {
        $lines[] = $signature(new ReflectionFunction($name));
    }
    foreach ($own(get_declared_classes()) as $name) {
        $class = new ReflectionClass($name);
        $targets = array_map(fn($attribute) => $attribute->newInstance()->flags, $class->getAttributes());
        $lines[] = "$name {$class->getModifiers()} " . implode($targets);
        foreach ($class->getMethods() as $method) {
            $lines[] = "$name {$method->getModifiers()} {$signature($method)}";
        }
    }
    echo implode("\n", $lines);
    PHP;

function lines(array $command): array
{
    $process = proc_open($command, [1 => ['pipe', 'w']], $pipes);
    return explode("\n", stream_get_contents($pipes[1]));
}

$real = lines(php_command('-r', $describe));
$stubs = lines([PHP_BINARY, '-n', '-r', 'require $argv[1];' . $describe, __DIR__ . '/../../stubs/phasync.stub.php']);
var_dump(count($real) > 15);
echo 'only in the extension: ', json_encode(array_values(array_diff($real, $stubs))), "\n";
echo 'only in the stubs: ', json_encode(array_values(array_diff($stubs, $real))), "\n";
$names = (new ReflectionExtension('phasync'))->getClassNames();
echo 'outside phasync\ext: ', implode(' ', preg_grep('/^phasync\\\\ext\\\\/', $names, PREG_GREP_INVERT)), "\n";
?>
--EXPECT--
bool(true)
only in the extension: []
only in the stubs: []
outside phasync\ext: phasync\Uninterruptible
