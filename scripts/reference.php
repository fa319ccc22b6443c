<?php

// Prints docs/reference.md, from the declarations and doc comments of all that is not @internal. Run it with `php -n`.

declare(strict_types=1);

namespace reference;

use ReflectionClass;
use ReflectionClassConstant;
use ReflectionFunction;
use ReflectionFunctionAbstract;
use ReflectionMethod;
use ReflectionParameter;
use ReflectionProperty;

const ROOT = __DIR__ . '/..';

/** Each heading has the names that match its pattern and no earlier one. */
const SECTIONS = [
    'Coroutines' => '/^phasync$/',
    'Exceptions' => '/Exception$/',
    'Attributes' => '/(Shared|Uninterruptible)$/',
    'HTTP' => '/Http|Topic/',
    'For other event loops' => '/\bext\b|Poller|EventLoop|Revolt/',
    'Tools' => '/./',
];

/** They implement another library's API, and cannot be loaded without it. */
const ADAPTERS = ['phasync\Http\Symfony\Runtime', 'phasync\Revolt\Driver'];

const INTRODUCTION = <<<'TEXT'
    # Reference

    Every public class, method and function. [The flags](serve.md#flags) of the command and [the INI settings](settings.md) have
    tables of their own. `make reference` writes this page from the source, and a test checks all three against it.

    Times are in seconds, and a timeout of `null` or `PHP_FLOAT_MAX` means none. Whatever is not here is internal, and may change.
    A [page](applications.md) also has `getallheaders()`, `apache_request_headers()` and `fastcgi_finish_request()`.
    TEXT;

function is_public(ReflectionClass|ReflectionFunctionAbstract|ReflectionProperty|ReflectionClassConstant $declared): bool
{
    $isMagic = str_starts_with($declared->name, '__') && $declared->name !== '__construct';
    return (
        !$isMagic
        && preg_match('/\* @internal/', (string) $declared->getDocComment()) !== 1
        && (!method_exists($declared, 'isPublic') || $declared->isPublic())
    );
}

/** The sentences of a doc comment, and those of its tags. */
function prose(string|false $comment): string
{
    $text = preg_replace(['~^/\*\*|\*/$|^ *\*(?!/)~m', '/\s+/'], ' ', (string) $comment);
    $parts = preg_split('/ (?=@[a-z])/', $text);
    $sentences = [array_shift($parts)];
    foreach (array_map(trim(...), $parts) as $tag) {
        $found = [];
        $sentences[] = match (1) {
            preg_match('/^@param .*?(\$\w+) (.+)/', $tag, $found) => "{$found[1]}: {$found[2]}.",
            preg_match('/^@throws \S*?(\w+)( .+|)$/', $tag, $found) => "Throws {$found[1]}{$found[2]}.",
            preg_match('/^@(?:return|var) (?:<.*>|\(.*?\): |\S)++ (\w.+)/', $tag, $found) => ucfirst($found[1]) . '.',
            default => '',
        };
    }
    $code = '/`[^`]*`(*SKIP)(*FAIL)|[\w:$]+\((\$\w+)?\)|\$\w+|\bphasync[\\\\.]\w[\w\\\\]*|\b\w+Exception\b/';
    return preg_replace($code, '`$0`', trim(preg_replace('/ +/', ' ', implode(' ', $sentences))));
}

/** With short names, and the same in each version of PHP. */
function shorten(string $code, string $class): string
{
    $code = preg_replace('/\\\\?phasync\\\\(\w+\\\\)*/', '', $code);
    return strtr($code, ['Traversable|array' => 'iterable', '= NULL' => '= null', 'self' => $class]);
}

function parameter(ReflectionParameter $parameter): string
{
    return preg_replace('/^.*?> | \]$/', '', (string) $parameter);
}

function signature(string $name, ReflectionFunctionAbstract $function, string $class = ''): string
{
    $parameters = implode(', ', array_map(parameter(...), $function->getParameters()));
    $result = $function->hasReturnType() ? ": {$function->getReturnType()}" : '';
    return $name . shorten("({$parameters}){$result}", $class);
}

function entry(string $code, string $text): string
{
    return "- `{$code}`" . ($text === '' ? '' : "<br>\n  " . wordwrap($text, 128, "\n  ")) . "\n";
}

/** Every class, function and method but a constructor must say what it is for. */
function required(string $name, string $text): string
{
    return $text !== '' ? $text : throw new \LogicException("{$name} is public, and its doc comment says nothing");
}

function method(ReflectionClass $class, ReflectionMethod $method): string
{
    $name = $class->getShortName();
    $text = prose(
        $method->getDocComment() ?: ($method->hasPrototype() ? $method->getPrototype()->getDocComment() : false),
    );
    if ($class->name === 'phasync\Http\Options') {
        return entry(
            'new Options(...)',
            'Each [flag](serve.md#flags) is an argument and a property: `--max-body` is `maxBody`.',
        );
    }
    if ($method->isConstructor()) {
        return entry(signature("new {$name}", $method, $name), $text);
    }
    return entry(
        signature(($method->isStatic() ? "{$name}::" : '->') . $method->name, $method, $name),
        required("{$class->name}::{$method->name}()", $text),
    );
}

function describe_class(ReflectionClass $class): string
{
    $isOwn = static fn(object $member): bool => is_public($member) && str_starts_with($member->class, 'phasync');
    $entries = [];
    foreach (array_filter($class->getMethods(), $isOwn) as $method) {
        $entries[] = method($class, $method);
    }
    foreach ($class->name === 'phasync\Http\Options'
        ? []
        : array_filter($class->getProperties(), $isOwn) as $property) {
        $entries[] = entry(
            shorten("{$property->getType()} \${$property->name}", $class->getShortName()),
            prose($property->getDocComment()),
        );
    }
    foreach (array_filter($class->getReflectionConstants(), $isOwn) as $constant) {
        $code = "{$class->getShortName()}::{$constant->name} = " . json_encode($constant->getValue());
        $entries[] = entry($code, prose($constant->getDocComment()));
    }
    $parent = $class->isSubclassOf(\Throwable::class) ? " Extends `{$class->getParentClass()->name}`." : '';
    $summary = required($class->name, prose($class->getDocComment())) . $parent;
    return wordwrap($summary, 128) . "\n" . ($entries === [] ? '' : "\n" . implode('', $entries));
}

/** @return \Generator<string, string> the text for each public name */
function descriptions(): \Generator
{
    $source = realpath(ROOT . '/php/src');
    foreach (new \RecursiveIteratorIterator(new \RecursiveDirectoryIterator($source)) as $path => $file) {
        $name = strtr(substr($path, \strlen($source) + 1, -4), '/', '\\');
        $name = $name === 'phasync' ? $name : "phasync\\{$name}";
        $found = [];
        if (\in_array($name, ADAPTERS, true)) {
            preg_match('~^/\*\*.*?\*/~ms', file_get_contents($path), $found);
            yield $name => wordwrap(prose($found[0]), 128) . "\n";
        } elseif ($file->getExtension() === 'php' && preg_match('~\\\\(Internal|Bridge)\\\\~', $name) !== 1) {
            $class = new ReflectionClass($name);
            yield from is_public($class) ? [$name => describe_class($class)] : [];
        }
    }
    // The library has declared the first namespace of the stubs already.
    $stubs = tmpfile();
    fwrite($stubs, '<?php ' . strstr(file_get_contents(ROOT . '/stubs/phasync.stub.php'), 'namespace phasync\ext'));
    require stream_get_meta_data($stubs)['uri'];
    foreach (preg_grep('/^phasync\\\\ext\\\\/', [
        ...get_declared_classes(),
        ...get_defined_functions()['user'],
    ]) as $name) {
        $declared = class_exists($name, false) ? new ReflectionClass($name) : new ReflectionFunction($name);
        if (is_public($declared)) {
            yield $name => $declared instanceof ReflectionClass
                ? describe_class($declared)
                : entry(
                    signature($declared->getShortName(), $declared),
                    required($name, prose($declared->getDocComment())),
                );
        }
    }
}

require ROOT . '/php/autoload.php';

$left = iterator_to_array(descriptions());
ksort($left);
$sections = [];
foreach (SECTIONS as $heading => $pattern) {
    $sections[$heading] = "\n## {$heading}\n";
    foreach (preg_grep($pattern, array_keys($left)) as $name) {
        $sections[$heading] .= "\n### {$name}\n\n{$left[$name]}";
        unset($left[$name]);
    }
}
echo INTRODUCTION, "\n", implode('', array_replace(['Coroutines' => '', 'Tools' => '', 'HTTP' => ''], $sections));
