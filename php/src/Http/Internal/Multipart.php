<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

use Generator;
use phasync\Http\RequestException;

/**
 * Splits a multipart body (RFC 7578) as it arrives, and holds no more than one piece of it.
 *
 * @internal
 */
final class Multipart
{
    private const LONGEST_HEAD = 8192;

    /** The first boundary needs no line break before it. */
    private string $buffer = "\r\n";
    private readonly string $delimiter;
    /** @var Generator<mixed, string> */
    private readonly Generator $input;
    private bool $started = false;

    /** @param iterable<string> $body */
    public function __construct(string $contentType, iterable $body)
    {
        $boundary = self::parameters($contentType)['boundary'] ?? '';
        if ($boundary === '' || strlen($boundary) > 200) {
            throw new RequestException('The form has no boundary');
        }
        $this->delimiter = "\r\n--{$boundary}";
        $this->input = (static fn(): Generator => yield from $body)();
    }

    /**
     * The parameters of a header's value, such as `form-data; name="a"`, under their names in lower case.
     *
     * @return array<string, string>
     */
    public static function parameters(string $value): array
    {
        $matches = [];
        preg_match_all(
            '/;\s*([\w*-]+)\s*=\s*(?|"((?:[^"\\\\]++|\\\\.)*+)"|([^;\s]*))/s',
            $value,
            $matches,
            PREG_SET_ORDER,
        );
        $parameters = [];
        foreach ($matches as [, $name, $text]) {
            // Any other backslash is itself, as in the path that an old browser sends.
            $parameters[strtolower($name)] ??= strtr($text, ['\\"' => '"', '\\\\' => '\\']);
        }
        return $parameters;
    }

    /**
     * Each part's headers, under their names in lower case, with its content. Take all of that before the next part.
     *
     * @return Generator<array<string, string>, iterable<string>>
     */
    public function parts(): Generator
    {
        // What comes before the first part means nothing.
        for ($preamble = $this->content(); $preamble->valid();) {
            $preamble->next();
        }
        while (true) {
            while (strlen($this->buffer) < 2) {
                $this->read();
            }
            if (str_starts_with($this->buffer, '--')) {
                break;
            }
            yield $this->head() => $this->content();
        }
        // Only a connection whose request has been read to its end can take another.
        while ($this->input->valid()) {
            $this->input->next();
        }
    }

    /** @return array<string, string> */
    private function head(): array
    {
        while (!str_contains($this->buffer, "\r\n\r\n") && strlen($this->buffer) <= self::LONGEST_HEAD) {
            $this->read();
        }
        $end = strpos($this->buffer, "\r\n\r\n");
        if ($end === false || ($end + 4) > self::LONGEST_HEAD) {
            throw new RequestException('A part of the form has too long a head');
        }
        $lines = explode("\r\n", substr($this->buffer, 0, $end));
        $this->buffer = substr($this->buffer, $end + 4);
        if (trim(array_shift($lines), " \t") !== '') {
            throw new RequestException("The form's boundary is followed by text");
        }
        $headers = [];
        foreach ($lines as $line) {
            [$name, $value] = Text::split($line, ':');
            $headers[strtolower($name)] ??= trim($value, " \t");
        }
        return $headers;
    }

    /** @return Generator<int, string> */
    private function content(): Generator
    {
        while (!str_contains($this->buffer, $this->delimiter)) {
            // The end may be the start of a delimiter.
            $sure = strlen($this->buffer) - strlen($this->delimiter);
            if ($sure > 0) {
                yield substr($this->buffer, 0, $sure);
                $this->buffer = substr($this->buffer, $sure);
            }
            $this->read();
        }
        $end = (int) strpos($this->buffer, $this->delimiter);
        yield substr($this->buffer, 0, $end);
        $this->buffer = substr($this->buffer, $end + strlen($this->delimiter));
    }

    private function read(): void
    {
        if ($this->started) {
            $this->input->next();
        }
        $this->started = true;
        $this->buffer .= $this->input->current() ?? throw new RequestException('The form ends too soon');
    }
}
