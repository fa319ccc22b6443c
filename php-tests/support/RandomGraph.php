<?php

declare(strict_types=1);

namespace RandomGraph;

enum Suit
{
    case Hearts;
    case Spades;
}

final class Node
{
    public static mixed $kept = null;
    public static int $count = 0;

    public mixed $left = null;
    public mixed $right;
    public int $typed = 0;
    public readonly int $once;

    public function seal(int $value): void
    {
        isset($this->once) || ($this->once = $value);
    }

    public static function counter(): int
    {
        static $calls = 0;
        return ++$calls;
    }
}

/** Objects, arrays, references and closures that a seed builds and changes, and a text that tells all of their state. */
final class Graph
{
    /** @var list<object> */
    private array $objects = [];
    private int $state = 0;

    public static function build(int $seed): self
    {
        $graph = new self();
        $graph->state = $seed;
        for ($count = 0; $count < 40; $count++) {
            $graph->objects[] = $graph->object();
        }
        $graph->change($seed, 150);
        return $graph;
    }

    public function change(int $seed, int $times): void
    {
        for ($this->state = $seed; $times > 0; $times--) {
            $object = $this->pick();
            $object instanceof Node ? $this->changeNode($object) : $this->changeOther($object);
        }
    }

    public function describe(): string
    {
        $seen = new \SplObjectStorage();
        return $this->text([$this->objects, Node::$kept, Node::$count, Node::counter()], $seen);
    }

    private function next(int $below): int
    {
        $this->state = (($this->state * 1_103_515_245) + 12_345) & 0x7fff_ffff;
        return ($this->state >> 8) % $below;
    }

    private function pick(): object
    {
        return $this->objects[$this->next(count($this->objects))];
    }

    private function object(): object
    {
        $shared = $this->next(9);
        return match ($this->next(12)) {
            0 => new \stdClass(),
            1 => new \ArrayObject(),
            2 => new \SplObjectStorage(),
            3 => new \SplQueue(),
            4 => unserialize(
                'O:8:"DateTime":3:{s:4:"date";s:10:"2020-01-01";s:13:"timezone_type";i:3;s:8:"timezone";s:3:"UTC";}',
            ),
            5 => static function () use (&$shared): int {
                static $calls = 0;
                return (100 * ++$calls) + ++$shared;
            },
            default => new Node(),
        };
    }

    private function value(): mixed
    {
        return match ($this->next(7)) {
            0 => $this->next(1000),
            1 => str_repeat('x', $this->next(5)) . $this->next(1000),
            2 => [$this->next(9), 'in' => [$this->pick()]],
            3 => Suit::cases()[$this->next(2)],
            4 => $this->objects[] = $this->object(),
            default => $this->pick(),
        };
    }

    private function changeNode(Node $node): void
    {
        $other = $this->pick();
        $other = $other instanceof Node ? $other : $node;
        switch ($this->next(12)) {
            case 0:
                unset($node->right);
                break;
            case 1:
                $node->typed = &$other->typed;
                break;
            case 2:
                $node->left = &$other->left;
                break;
            case 3:
                is_array($node->left) ? ($node->left['in'][] = $this->next(9)) : ($node->typed += 1);
                break;
            case 4:
                is_string($node->left) ? ($node->left .= '+') : $node->seal($this->next(9));
                break;
            case 5:
                Node::$kept = &$node->left;
                break;
            case 6:
                Node::$count += Node::counter();
                break;
            case 7:
                $node->right = ['shared' => &$other->typed];
                break;
            case 8:
                $node->right = $this->value();
                break;
            default:
                $node->left = $this->value();
        }
    }

    private function changeOther(object $object): void
    {
        [$key, $removes] = ['k' . $this->next(4), $this->next(3) === 0];
        if ($object instanceof \stdClass && $removes) {
            unset($object->{$key});
        } else {
            match (true) {
                $object instanceof \stdClass => $object->{$key} = $this->value(),
                $object instanceof \ArrayObject => $removes ? $object->ksort() : ($object[$key] = $this->value()),
                $object instanceof \SplObjectStorage => $removes
                    ? $object->offsetUnset($this->pick())
                    : $object->offsetSet($this->pick(), $key),
                $object instanceof \SplQueue => $removes && count($object) > 0
                    ? $object->shift()
                    : $object->push($this->value()),
                $object instanceof \DateTime => $object->modify('+1 day'),
                default => $object(),
            };
        }
    }

    private function text(mixed $value, \SplObjectStorage $seen): string
    {
        if (is_array($value)) {
            $entry = fn(int|string $key): string => "{$key}:" . $this->text($value[$key], $seen);
            return '[' . implode(',', array_map($entry, array_keys($value))) . ']';
        }
        if (!is_object($value) || $value instanceof Suit) {
            return var_export($value, true);
        }
        if (isset($seen[$value])) {
            return "#{$seen[$value]}";
        }
        $seen[$value] = count($seen);
        return $value::class . $this->text(match (true) {
            $value instanceof \Closure => $value(),
            $value instanceof Node, $value instanceof \stdClass => get_object_vars($value),
            default => $value->__serialize(),
        }, $seen);
    }
}
