<?php

declare(strict_types=1);

namespace phasync;

/** Thrown by a write to a closed channel, and by a read from one that is closed and drained. */
final class ChannelClosedException extends \RuntimeException {}
