<?php

declare(strict_types=1);

namespace phasync;

/** Thrown by run() when every coroutine waits and nothing can wake one. */
final class DeadlockException extends \RuntimeException {}
