<?php

declare(strict_types=1);

namespace phasync\Http;

/** A server-sent event that has more than data. As a string, it is what goes to the client. */
final class Event implements \Stringable
{
    /** @param ?float $retry the seconds that the client waits before it reconnects */
    public function __construct(
        public readonly string $data,
        public readonly ?string $name = null,
        public readonly ?string $id = null,
        public readonly ?float $retry = null,
    ) {
        if (strpbrk("{$name}{$id}", "\r\n\0") !== false) {
            throw new \ValueError("An event's name and id hold no CR, LF or NUL");
        }
    }

    public function __toString(): string
    {
        return (
            ($this->name === null ? '' : "event: {$this->name}\n")
            . ($this->id === null ? '' : "id: {$this->id}\n")
            . ($this->retry === null ? '' : sprintf("retry: %.0F\n", max(0, $this->retry) * 1000))
            . 'data: '
            . strtr($this->data, ["\r\n" => "\ndata: ", "\r" => "\ndata: ", "\n" => "\ndata: "])
            . "\n\n"
        );
    }
}
