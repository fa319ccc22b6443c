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

use function phasync\ext\request_abort;
use function phasync\ext\request_begin;
use function phasync\ext\request_configure;
use function phasync\ext\request_end;
use function phasync\ext\request_finish;
use function phasync\ext\request_has_shutdown_functions;
use function phasync\ext\request_run;

/**
 * One request for code that reads superglobals and echoes.
 *
 * @internal
 */
final class Page
{
    /** Seconds for the shutdown functions of a request that has been cancelled. */
    private const GRACE = 5.0;

    /** Whether it has exited or failed. */
    public bool $hasStopped = false;

    /** That of the request and its isolate. */
    public int $number = 0;
    private Closure|string|null $code = null;
    private ?Group $group = null;
    /** The coroutine that has called the extension. */
    private ?Member $member = null;
    /** @var list<array{Group, ?\Fiber}> each run() that a fatal error has left, and the Fiber that it was on */
    private array $orphaned = [];

    /** @param int $realm the kept one that it is lent; once it has run, the one that it has had */
    public function __construct(
        public readonly Request $request,
        private readonly Client $client,
        public int $realm = 0,
    ) {}

    /**
     * @param Closure|string $code a closure, or the path of a script
     * @param array<array-key, mixed> $server what `$_SERVER` has beside what the request says
     * @param ?string $directory the working directory, if not the script's. It gives a closure a realm too
     * @return ?Response null if the reply has been sent
     */
    public function run(Closure|string $code, array $server, Body $body, ?string $directory = null): ?Response
    {
        $request = $this->request;
        $this->number =
            $isolate = request_begin(
                $this,
                $request->head,
                $request->origin,
                $server,
                $body->content,
                $body->length,
                $directory ?? (\is_string($code) ? \dirname($code) : null),
                $this->realm,
            );
        $this->realm = $isolate;
        // No `finally`: when PHP unwinds this Fiber, the process is ending.
        $cancellation = $this->runScope($code, $isolate);
        if (request_has_shutdown_functions()) {
            $cancellation === null ? $this->runScope(null, $isolate) : $this->shutDownLate($isolate);
        }
        if ($this->orphaned !== []) {
            Loop::$current->shield($this->awaitOrphans(...));
        }
        // An isolate that has no object left ends without a search for cycles.
        $this->code = $this->group = null;
        $this->member = Loop::$current->running();
        $rest = request_end();
        // The next request of a kept realm has the same number.
        [$this->member, $this->number] = [null, 0];
        if ($cancellation !== null) {
            throw $cancellation;
        }
        return $rest === null ? null : $this->client->finish($rest[0], $rest[1]);
    }

    /**
     * Sets what each request starts from, and gives the extension the methods that it calls on a page.
     *
     * @param array<string, string> $settings
     */
    public static function configure(array $settings): void
    {
        $it = (new \ReflectionClass(self::class))->newInstanceWithoutConstructor();
        request_configure(
            $settings,
            $it->send(...),
            $it->wait(...),
            $it->cancel(...),
            $it->recover(...),
            $it->log(...),
        );
    }

    public function respond(Response $response): void
    {
        Takeover::send($this->request, $response);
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
        // A stream of events may not write for hours, which is when PHP would notice that its client has left.
        if ($head !== null && preg_grep('~^content-type:\s*text/event-stream~i', $head[1]) !== []) {
            $this->request->exchange()->onLeave = function (): void {
                if (request_abort($this->number)) {
                    $this->cancel();
                }
            };
        }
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

    /**
     * A fatal error has jumped over the frames of any run() that it was in.
     *
     * @mago-expect lint:no-boolean-flag-parameter
     */
    #[Uninterruptible]
    public function recover(bool $hasHarmedWorker): void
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
            $this->orphaned[] = [$nested, $member->fiber];
        }
        $member->cancellation &= Member::CANCELLED;
        if ($hasHarmedWorker) {
            Monitor::retire('a fatal error has left it with memory that it cannot free');
        }
    }

    public function log(string $message): void
    {
        Monitor::log($message, $this->request);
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

    /** They have been cancelled, and their code goes with the realm. */
    private function awaitOrphans(): void
    {
        while ($this->orphaned !== []) {
            [$group, $host] = array_pop($this->orphaned);
            foreach (iterator_to_array(Member::under($group), preserve_keys: false) as $member) {
                while ($member->fiber !== $host && \in_array($member, $member->group->members, true)) {
                    \phasync::sleep(0.001);
                }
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
