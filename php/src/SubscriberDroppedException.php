<?php

declare(strict_types=1);

namespace phasync;

/** A subscriber of a topic has fallen so far behind that it has missed messages. */
final class SubscriberDroppedException extends \OverflowException {}
