<?php

declare(strict_types=1);

namespace phasync\Internal\Core;

/**
 * A plain output buffer that is on PHP's stack only while its coroutine runs.
 *
 * @internal
 */
final class Buffer
{
    /** The buffer's output, while the buffer is off PHP's stack. */
    private string $content = '';

    private bool $isOpen = true;

    /** @param ?self $below where its output goes once it is closed; null for everybody's */
    public function __construct(
        private readonly ?self $below,
    ) {}

    /** Itself, or the nearest below it that has not been closed. */
    public function nearestOpen(): ?self
    {
        return $this->isOpen ? $this : $this->below?->nearestOpen();
    }

    /** Closes the top buffer of PHP's stack and keeps its output. This object stands for that buffer from now on. */
    public function takeOff(): void
    {
        $this->content = (string) ob_get_clean();
        $this->isOpen = true;
    }

    public function putBack(): void
    {
        ob_start($this->pass(...));
        echo $this->content;
        $this->content = '';
    }

    /** Opens a buffer that adds to this one, for a coroutine that this one captures. */
    public function collect(): void
    {
        ob_start($this->add(...), 1);
    }

    private function pass(string $output, int $phase): string
    {
        $this->isOpen = ($phase & PHP_OUTPUT_HANDLER_FINAL) === 0;
        return $output;
    }

    /** A switch discards that buffer, which is empty. What flushes it for good is the end of the script. */
    private function add(string $output, int $phase): string
    {
        $this->content .= $output;
        return ($phase & (PHP_OUTPUT_HANDLER_FINAL | PHP_OUTPUT_HANDLER_CLEAN)) === PHP_OUTPUT_HANDLER_FINAL
            ? $this->drain()
            : '';
    }

    private function drain(): string
    {
        [$content, $this->content] = [$this->content, ''];
        return ($this->below?->drain() ?? '') . $content;
    }
}
