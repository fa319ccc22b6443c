<?php

declare(strict_types=1);

namespace phasync;

/** Thrown by a wait, or a run(), whose timeout ran out. */
final class TimeoutException extends \RuntimeException {}
