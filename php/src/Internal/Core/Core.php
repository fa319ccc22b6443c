<?php

declare(strict_types=1);

namespace phasync\Internal\Core;

use Closure;

/**
 * The mechanism of the loop: the ready queue, timers, slots and the switch. Nothing else touches those.
 * A process has one. PhpCore is the specification, and NativeCore gives the same order of events.
 *
 * The states of a coroutine, and what moves it between them:
 *
 *     start()          block()              wake(), unpark(), its timer
 *     -------> RUNNING ---------> WAITING ------------------------------> READY
 *               | | ^ '--------------------- yield() ------------------>  |
 *               | | '------------------ runRound(), resume() -------------'
 *               | '-- suspend() --> SET ASIDE: the resumer gets the Status, and owes a ready() or a resume()
 *               '-- returns or throws --> ENDED
 *
 * It is WAITING exactly while its $wait is not Wait::NONE. Whoever sets that back queues it, so it is queued
 * once, however many things race to end the wait.
 *
 * A result is declared as `object`, since the extension's methods cannot name the library's classes.
 *
 * @property ?Coroutine $current the one that runs. After a switch back, the one that the Status is about
 * @property int $now the start of this round, in nanoseconds
 * @property Closure(Wake, int): never $raise throws for a wait that was cancelled or timed out. The number is
 *     Wait::NONE only where the coroutine is in no wait and no queue, and so may be made to wait
 * @internal
 */
interface Core
{
    /**
     * The coroutine that is about to wait. Throws if there is none on this Fiber, or it is cancelled.
     *
     * @return Coroutine
     */
    public function caller(): object;

    /** Returns true if the running code is on the Fiber of the current coroutine, and so may suspend it. */
    public function inCoroutine(): bool;

    /**
     * Gives $coroutine a Fiber, and runs $fn on it up to its first suspension. Throws what $fn throws.
     *
     * @param array<array-key, mixed> $args
     * @return Status
     */
    public function start(Coroutine $coroutine, Closure $fn, array $args): object;

    /**
     * Runs one that is not in the ready queue up to its next suspension. Throws what it throws.
     *
     * @return Status
     */
    public function resume(Coroutine $coroutine): object;

    /** Gives control back to whoever resumed the current coroutine. */
    public function suspend(Status $status): void;

    /** Sends the caller to the back of the ready queue. */
    public function yield(): void;

    /** Suspends the current coroutine until wake(), and returns the value given there. A Wake may throw instead. */
    public function block(int $wait, ?float $timeout = null): mixed;

    /** Ends the wait of $waiter, and hands it $value. False if something else has ended the wait. */
    public function wake(Coroutine $waiter, mixed $value = null): bool;

    /** Puts one that is in no queue at the back of the ready queue, or at its front. */
    public function ready(Coroutine $coroutine, bool $first = false): void;

    /**
     * Takes the first out of the ready queue.
     *
     * @return ?Coroutine
     */
    public function next(): ?object;

    public function countReady(): int;

    /**
     * Sets $now, and wakes those whose timers are due. The round is those who are ready then.
     *
     * @return ?Coroutine one whose timer is not for a wait of its own. Deal with it, and call this again
     */
    public function beginRound(): ?object;

    /**
     * Resumes the coroutines of the round. Those that they wake follow too, a few dozen of them, while there
     * is no timer or polled slot to look at.
     *
     * @return Status Parked at the end of the round. Deal with any other, or an exception, and call this again
     */
    public function runRound(): object;

    /** How many runRound() has taken from the ready queue since reset(). */
    public function countTurns(): int;

    /** Has runRound() resume no more. */
    public function endRound(): void;

    /** Ends when it fires, when $owner is woken, or when its $deadline is set to 0. */
    public function setTimer(Coroutine $owner, float $seconds): void;

    /** Lets go of $owner. Call it when one whose $timer is not 0 ends. */
    public function clearTimer(Coroutine $owner): void;

    /** The earliest of the timers, in nanoseconds. */
    public function nextDeadline(): ?int;

    /** A number that no other wait has. */
    public function newSlot(): int;

    /**
     * Has unpark($slot) wake $waiter. False if one that still waits has the slot.
     *
     * @param bool $polled the poller can end this wait, so it is no deadlock
     */
    public function park(int $slot, Coroutine $waiter, bool $polled): bool;

    public function unpark(int $slot): bool;

    /** Empties $slot if $waiter has it, and wakes nobody. */
    public function vacate(int $slot, Coroutine $waiter): void;

    public function countPolled(): int;

    /** @return list<Coroutine> those who had the polled slots, which are now empty */
    public function vacatePolled(): array;

    /** The entries of the ready queue, the timers and the slots together. */
    public function countHeld(): int;

    /** Forgets every coroutine. Somebody else must hold them, or PHP unwinds their Fibers. */
    public function reset(): void;
}
