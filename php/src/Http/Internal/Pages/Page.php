<?php

declare(strict_types=1);

namespace phasync\Http\Internal\Pages;

use Closure;
use phasync\CancelledException;
use phasync\Http\Request;
use phasync\Http\Response;
use phasync\Internal\Loop;
use phasync\Internal\Structure\Group;
use phasync\Internal\Structure\Member;
use phasync\Uninterruptible;
use Throwable;

use function phasync\ext\request_begin;
use function phasync\ext\request_end;
use function phasync\ext\request_finish;
use function phasync\ext\request_has_shutdown_functions;
use function phasync\ext\request_run;

/**
 * One request for code that reads superglobals and echoes. The extension calls the methods after finishEarly().
 *
 * @internal
 */
final class Page
{
    /** Seconds for the shutdown functions of a request that has been cancelled. */
    private const GRACE = 5.0;

    /** Whether it has exited or failed. */
    public bool $hasStopped = false;

    private Closure|string|null $code = null;
    private ?Group $group = null;
    /** The coroutine that has called the extension. */
    private ?Member $member = null;

    public function __construct(
        public readonly Request $request,
        private readonly Client $client,
    ) {}

    /**
     * @param Closure|string $code a closure, or the path of a script
     * @param array<string, string> $server what `$_SERVER` has beside what the request says
     * @return ?Response null if the reply has been sent
     */
    public function run(Closure|string $code, array $server, Body $body): ?Response
    {
        $request = $this->request;
        $isolate = request_begin(
            $this,
            $request->text(),
            $request->scheme() === 'https',
            $server,
            $body->content,
            $body->length,
            \is_string($code) ? \dirname($code) : null,
        );
        // No `finally`: when PHP unwinds this Fiber, the process is ending.
        $cancellation = $this->runScope($code, $isolate);
        if (request_has_shutdown_functions()) {
            $cancellation === null ? $this->runScope(null, $isolate) : $this->shutDownLate($isolate);
        }
        // An isolate that has no object left ends without a search for cycles.
        $this->code = $this->group = null;
        $this->member = Loop::$current->running();
        $rest = request_end();
        $this->member = null;
        if ($cancellation !== null) {
            throw $cancellation;
        }
        return $rest === null ? null : $this->client->finish($rest[0], $rest[1]);
    }

    /** False if the reply is complete already. */
    public function finishEarly(): bool
    {
        $rest = request_finish();
        if ($rest !== null) {
            $this->client->finishNow($rest[0], $rest[1]);
        }
        return $rest !== null;
    }

    /**
     * Whether the client is behind; null once it has left.
     *
     * @param ?array{int, list<string>, string, int} $head
     */
    public function send(?array $head, string $data): ?bool
    {
        return $this->client->send($head, $data);
    }

    public function wait(): bool
    {
        return $this->client->wait();
    }

    /** Cancels its coroutines, and gives what stands in for exit() in the library's frames. */
    public function cancel(): CancelledException
    {
        $this->hasStopped = true;
        if ($this->group !== null) {
            Loop::$current->cancellation->cancelGroup($this->group);
        }
        return new CancelledException('The request has ended');
    }

    /** A fatal error has jumped over the frames of any run() that it was in. */
    #[Uninterruptible]
    public function recover(): void
    {
        /** @var Member $member */
        $member = Loop::$core->current;
        while ($member !== $this->member && $member->owner()?->fiber === $member->fiber) {
            /** @var Member $member */
            $member = $member->owner();
        }
        Loop::$core->current = $member;
        [$nested, $member->nested] = [$member->nested, null];
        if ($nested !== null) {
            Loop::$core->clearTimer($member);
            Loop::$current->cancellation->cancelGroup($nested);
        }
        $member->cancellation &= Member::CANCELLED;
        Upkeep::retire('a fatal error has left it with memory that it cannot free');
    }

    public function log(string $message): void
    {
        Upkeep::log($message, $this->request);
    }

    /** Has OPcache compile a file again. */
    public function forget(string $path): void
    {
        if (\function_exists('opcache_invalidate')) {
            opcache_invalidate($path, force: true);
        }
    }

    /** A file has changed whose functions or classes this worker has. */
    public function refuse(string $path): void
    {
        $this->forget($path);
        Upkeep::retire("{$path} has changed");
        $lines = ['Retry-After: 1', ...($this->request->method === 'GET' ? ['Refresh: 1'] : [])];
        $this->client->replace([503, $lines, '', -1], "The application is being reloaded\n");
    }

    /** From another request, which has found that this one cannot go on. */
    public function fail(): void
    {
        $this->client->replace([500, [], '', -1], "Internal Server Error\n");
        $this->cancel();
    }

    public function noteAutoloaded(string $path): void
    {
        Upkeep::log(
            "{$path} runs code as it is autoloaded, which happens once in each worker. "
            . 'If each request needs that, include the file by name or run with --isolation=process',
            null,
        );
    }

    /** Gives the cancellation that has come from the server, if one has. */
    private function runScope(Closure|string|null $code, int $isolate): ?Throwable
    {
        $this->code = $code;
        try {
            Loop::$current->scope($this->body(...), $isolate);
            return null;
        } catch (CancelledException $cancelled) {
            if (Loop::$current->running()?->mustStop() === true) {
                return $cancelled;
            }
            if (!$this->hasStopped) {
                $this->report(new \RuntimeException('A coroutine was cancelled', 0, $cancelled));
            }
        } catch (Throwable $error) {
            $this->report($error);
        }
        return null;
    }

    /** For the exception of a coroutine that nobody has awaited. */
    private function report(Throwable $error): void
    {
        [$this->hasStopped, $this->member, $this->group] = [true, Loop::$current->running(), null];
        request_run(static fn(): never => throw $error);
    }

    private function body(): void
    {
        /** @var Member $member */
        $member = Loop::$core->current;
        $this->member = $member;
        $this->group = $member->group;
        if (request_run($this->code)) {
            $this->hasStopped = true;
            if (\count($member->group->members) > 1) {
                $this->cancel();
            }
        }
    }

    private function shutDownLate(int $isolate): void
    {
        $loop = Loop::$current;
        try {
            $loop->shield(fn(): mixed => $loop->run($this->runScope(...), [null, $isolate], self::GRACE));
        } catch (\phasync\TimeoutException) {
            $this->log('Its shutdown functions were stopped after ' . self::GRACE . ' s');
        }
    }
}
