<?php

declare(strict_types=1);

namespace phasync;

/** Thrown to those who borrow from a pool, or wait to, once it is closed. */
final class PoolClosedException extends \RuntimeException {}
