<?php

declare(strict_types=1);

namespace phasync\Http;

use phasync\ext\Origin;
use phasync\Http\Internal\Exchange;
use phasync\Http\Internal\Exchanges;
use phasync\Http\Internal\Form;
use phasync\Http\Internal\Text;

/**
 * What a client has asked for. All of it may be kept after the request has ended, but for a body that was not read.
 *
 * The server makes it without the constructor, from the text of the head, and nothing is parsed until it is wanted.
 *
 * @mago-expect lint:too-many-methods
 */
final class Request
{
    public readonly string $method;
    /** As it was sent, with its percent signs. */
    public readonly string $path;
    /** What follows the question mark. */
    public readonly string $query;
    /** @internal */
    public readonly int $id;
    /** @internal the request line and the header lines */
    public readonly string $head;
    /** @internal null for a request that a test has made */
    public readonly ?Origin $origin;
    private readonly ?Exchanges $exchanges;
    private ?string $body = null;
    private ?Form $form = null;

    /**
     * Makes a request for a test of a handler.
     *
     * @param array<string, string|list<string>> $headers
     */
    public function __construct(string $method = 'GET', string $target = '/', array $headers = [], string $body = '')
    {
        $head = "{$method} {$target} HTTP/1.1\r\n";
        foreach ($headers as $name => $values) {
            foreach ((array) $values as $value) {
                if (strpbrk($name . $value, "\r\n") !== false) {
                    throw new \ValueError('A header holds no CR or LF');
                }
                $head .= "{$name}: {$value}\r\n";
            }
        }
        $this->method = $method;
        [$this->path, $this->query] = Text::split($target, '?');
        $this->id = 0;
        $this->head = $head;
        $this->origin = null;
        $this->exchanges = null;
        $this->body = $body;
    }

    /** The name is in any case. The values of a repeated header are joined by commas, and cookies by semicolons. */
    public function header(string $name): ?string
    {
        $value = null;
        $start = "\n{$name}:";
        for ($at = 0; ($at = stripos($this->head, $start, $at)) !== false;) {
            $at += strlen($start);
            $found = trim(substr($this->head, $at, (int) strpos($this->head, "\n", $at) - $at), " \t\r");
            $value = $value === null ? $found : $value . (strcasecmp($name, 'cookie') === 0 ? '; ' : ', ') . $found;
        }
        return $value;
    }

    /**
     * Every header line, in order, with its name as it was spelt.
     *
     * @return list<array{string, string}>
     */
    public function headers(): array
    {
        $headers = [];
        foreach (\array_slice(\explode("\n", \rtrim($this->head, "\r\n")), 1) as $line) {
            $header = \explode(':', $line, 2);
            $header[1] = \trim($header[1], " \t\r");
            $headers[] = $header;
        }
        /** @var list<array{string, string}> */
        return $headers;
    }

    /** The path and the query. */
    public function target(): string
    {
        return $this->requestLine()[1];
    }

    /** `HTTP/1.0`, `HTTP/1.1` or `HTTP/2.0`. */
    public function protocol(): string
    {
        return $this->requestLine()[2];
    }

    /**
     * The query, as `$_GET` would have it.
     *
     * @return array<array-key, mixed>
     */
    public function parameters(): array
    {
        return Form::decode($this->query);
    }

    /**
     * Of cookies with one name, the first.
     *
     * @return array<array-key, string>
     */
    public function cookies(): array
    {
        $cookies = [];
        foreach (explode(';', $this->header('cookie') ?? '') as $pair) {
            [$name, $value] = Text::split(trim($pair, " \t"), '=');
            if ($name !== '') {
                $cookies[$name] ??= rawurldecode($value);
            }
        }
        return $cookies;
    }

    /** Waits for all of the body. */
    public function body(): string
    {
        if ($this->arrivedBody() === null) {
            $body = '';
            foreach ($this->stream() as $piece) {
                $body .= $piece;
            }
            $this->body = $body;
        }
        return (string) $this->body;
    }

    /**
     * Returns the body if that takes no wait.
     *
     * @internal
     */
    public function arrivedBody(): ?string
    {
        return $this->body ??= $this->exchanges?->takeWholeBody($this->id);
    }

    /**
     * The body in pieces, as it arrives. The client sends no faster than they are taken, and they are not kept.
     *
     * @return iterable<string>
     */
    public function stream(): iterable
    {
        if ($this->body !== null) {
            return $this->body === '' ? [] : [$this->body];
        }
        return $this->exchange()->body();
    }

    /**
     * The fields of a form, as `$_POST` would have them. Empty if the body is no form.
     *
     * @return array<array-key, mixed>
     */
    public function form(): array
    {
        return $this->parsedForm()->fields;
    }

    /**
     * The files of a form: an UploadedFile under each field's name, or an array for a name such as `photos[]`.
     *
     * @return array<array-key, mixed>
     */
    public function files(): array
    {
        return $this->parsedForm()->files;
    }

    /** The client's IP address: the peer's, or the one that a trusted proxy names. Null on a Unix socket. */
    public function ip(): ?string
    {
        return $this->origin?->client();
    }

    /** The other end of the connection, as `192.0.2.1:50000` or `[::1]:50000`. Null on a Unix socket. */
    public function peer(): ?string
    {
        return $this->origin?->peer();
    }

    /** The server's end of it. */
    public function local(): ?string
    {
        return $this->origin?->local();
    }

    /** Whether the peer is a trusted proxy. */
    public function isProxied(): bool
    {
        return $this->origin?->isProxied() === true;
    }

    /** `http` or `https`, as the client sees it. */
    public function scheme(): string
    {
        return $this->origin?->isSecure() === true ? 'https' : 'http';
    }

    /**
     * The server's side of it, for a handler that sends the reply by itself.
     *
     * @internal
     */
    public function exchange(): Exchange
    {
        return (
            $this->exchanges?->get($this->id) ?? throw new \LogicException(
                'The request has ended, or no server made it',
            )
        );
    }

    /**
     * Null for a request that a test has made.
     *
     * @internal
     */
    public function exchanges(): ?Exchanges
    {
        return $this->exchanges;
    }

    /**
     * Keeps it from being cancelled when its client leaves. It must be undone before the request ends.
     *
     * @internal
     * @mago-expect lint:no-boolean-flag-parameter
     */
    public function outlastClient(bool $outlasts): void
    {
        $this->exchanges?->outlastClient($this->id, $this, $outlasts);
    }

    /** @return array<string, mixed> */
    public function __debugInfo(): array
    {
        return [
            'method' => $this->method,
            'path' => $this->path,
            'query' => $this->query,
            'headers' => $this->headers(),
        ];
    }

    /** @return list<string> */
    private function requestLine(): array
    {
        return explode(' ', substr($this->head, 0, strcspn($this->head, "\r\n")));
    }

    /** @internal */
    public function parsedForm(): Form
    {
        if ($this->form === null) {
            $form = new Form();
            $type = $this->header('content-type') ?? '';
            if (Form::isMultipart($type)) {
                $this->exchanges?->get($this->id)?->atEnd($form->deleteFiles(...));
                $form->readMultipart($type, $this->stream());
            } elseif (Form::isUrlEncoded($type)) {
                $form->fields = Form::decode($this->body());
            }
            $this->form = $form;
        }
        return $this->form;
    }
}
