<?php

declare(strict_types=1);

namespace phasync;

/**
 * One value for the whole process, whichever Isolate runs: of a static property, of the static variables of a function
 * or method, or of all of those that a class declares.
 */
#[\Attribute(\Attribute::TARGET_CLASS
| \Attribute::TARGET_PROPERTY
| \Attribute::TARGET_FUNCTION
| \Attribute::TARGET_METHOD)]
final class Shared {}
