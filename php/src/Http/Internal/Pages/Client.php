<?php

declare(strict_types=1);

namespace phasync\Http\Internal\Pages;

use phasync\Http\Response;

/**
 * Where a page's reply goes. A head is the status, the header lines, the reason, and the declared length or -1.
 * It comes once, with the first data.
 *
 * @internal
 */
interface Client
{
    /**
     * Does not wait. Says whether the client is behind; null once it has left.
     *
     * @param ?array{int, list<string>, string, int} $head
     */
    public function send(?array $head, string $data): ?bool;

    /** Waits while it is behind. False once it has left. */
    public function wait(): bool;

    /**
     * Sends the last of the reply, or gives the whole for the server to send.
     *
     * @param ?array{int, list<string>, string, int} $head
     */
    public function finish(?array $head, string $data): ?Response;

    /** @param ?array{int, list<string>, string, int} $head */
    public function finishNow(?array $head, string $data): void;

    /**
     * Sends this in the place of the page's reply, or cuts that short if it has begun.
     *
     * @param array{int, list<string>, string, int} $head
     */
    public function replace(array $head, string $data): void;
}
