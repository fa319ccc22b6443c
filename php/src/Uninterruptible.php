<?php

declare(strict_types=1);

namespace phasync;

/**
 * No preemption in or under the function that carries this.
 *
 * @mago-expect analysis:duplicate-definition The extension declares it too.
 */
#[\Attribute(\Attribute::TARGET_FUNCTION | \Attribute::TARGET_METHOD)]
final class Uninterruptible {}
