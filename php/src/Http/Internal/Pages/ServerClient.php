<?php

declare(strict_types=1);

namespace phasync\Http\Internal\Pages;

use phasync\Http\Request;
use phasync\Http\Response;

/**
 * Sends a page's reply through the server, and takes from a script what nginx would take from PHP-FPM.
 *
 * @internal
 */
final class ServerClient implements Client
{
    private bool $hasBegun = false;
    private bool $isOpen = false;
    /** How much the declared length has room for; below 0 if there is none. */
    private int $room = -1;

    public function __construct(
        private readonly Request $request,
    ) {}

    public function send(?array $head, string $data): ?bool
    {
        $output = Handover::outputOf($this->request);
        if ($head !== null) {
            [$this->hasBegun, $this->room] = [true, $head[3]];
            $this->isOpen = $output->begin($this->status($head[0]), $head[1], $head[2]);
        }
        if ($this->room >= 0) {
            $data = substr($data, 0, $this->room);
            $this->room -= \strlen($data);
        }
        if ($this->isOpen && $this->room === 0) {
            $this->isOpen = false;
            $output->push($data);
            $output->finish();
        }
        return match (true) {
            $this->request->exchange()->isGone && $this->room !== 0 => null,
            !$this->isOpen => $output instanceof Handover && $output->isBehind(),
            !$output->push($data) => null,
            default => $output->isBehind(),
        };
    }

    public function wait(): bool
    {
        return Handover::outputOf($this->request)->awaitRoom() && !$this->request->exchange()->isGone;
    }

    public function finish(?array $head, string $data): ?Response
    {
        if ($head !== null && ($head[3] < 0 || $head[3] === \strlen($data)) && $this->request->method !== 'HEAD') {
            return new Response($data, $this->status($head[0]), $head[1], $head[2]);
        }
        $this->finishNow($head, $data);
        return null;
    }

    public function finishNow(?array $head, string $data): void
    {
        if ($head !== null && $head[3] < 0 && $this->request->method !== 'HEAD') {
            $head[1][] = 'Content-Length: ' . ($head[3] = \strlen($data));
        }
        $this->send($head, $data);
        $output = Handover::outputOf($this->request);
        if ($this->isOpen) {
            $this->room > 0 ? $this->cutShort() : $output->finish();
            $this->isOpen = false;
        }
        // The reply is to be out before the page goes on.
        if ($output instanceof Handover) {
            $output->awaitRoom();
        }
    }

    public function replace(array $head, string $data): void
    {
        $this->hasBegun ? $this->cutShort() : $this->finishNow($head, $data);
    }

    private function cutShort(): void
    {
        Handover::outputOf($this->request)->cut();
        $this->isOpen = false;
    }

    private function status(int $given): int
    {
        if ($given >= 200 && $given < 600) {
            return $given;
        }
        Monitor::log("Cannot send the status {$given}: a status is from 200 to 599", $this->request);
        return 502;
    }
}
