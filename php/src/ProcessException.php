<?php

declare(strict_types=1);

namespace phasync;

/** A child process could not be started, died, or had an outcome that cannot be passed to its parent. */
final class ProcessException extends \RuntimeException {}
