<?php

declare(strict_types=1);

namespace phasync\Http\Internal\Pages;

use phasync\Http\Response;

/**
 * For what has no reply: the boot of an application, or a copy of `phasync run`.
 *
 * @internal
 */
final class NoClient implements Client
{
    #[\Override]
    public function send(?array $head, string $data): ?bool
    {
        return false;
    }

    #[\Override]
    public function wait(): bool
    {
        return true;
    }

    #[\Override]
    public function finish(?array $head, string $data): ?Response
    {
        return null;
    }

    #[\Override]
    public function finishNow(?array $head, string $data): void {}

    #[\Override]
    public function replace(array $head, string $data): void {}
}
