<?php

declare(strict_types=1);

namespace phasync\soak;

/**
 * A child would inherit the clients' connections, and keep them open after they have left.
 *
 * @return list<string>
 */
function without_descriptors(string ...$command): array
{
    $close = 'for path in /proc/$$/fd/*; do fd=${path##*/}; ((fd > 2)) && exec {fd}>&-; done';
    return ['bash', '-c', "{$close}; exec \"\$@\"", 'bash', ...$command];
}
