<?php

declare(strict_types=1);

namespace phasync\Bridge;

use phasync\Bridge\Laravel\Laravel;
use phasync\Bridge\Symfony\Symfony;

/**
 * Knows a framework by the text of its front controller, so that nothing can come between the steps of its boot.
 *
 * @internal
 */
final class Frameworks
{
    /**
     * @return Plan|string|null a text if it is a framework's, and has been edited; null if it is no framework's
     * @mago-expect analysis:non-existent-class-like
     * @mago-expect analysis:possibly-static-access-on-interface
     */
    public static function recognise(string $script): Plan|string|null
    {
        $source = (string) file_get_contents($script, length: 1 << 16);
        if (!\extension_loaded('tokenizer')) {
            return null;
        }
        $words = '';
        foreach (\PhpToken::tokenize($source) as $token) {
            $words .= match (true) {
                $token->isIgnorable() => '',
                $token->is(\T_CONSTANT_ENCAPSED_STRING) && !str_contains($token->text, '\\') => strtr(
                    $token->text,
                    '"',
                    "'",
                ),
                default => $token->text,
            };
        }
        $words = str_replace('declare(strict_types=1);', '', $words);
        $public = \dirname((string) realpath($script));
        /** @var list<class-string<Framework>> $all */
        $all = [Laravel::class, Symfony::class];
        $plan = null;
        foreach ($all as $framework) {
            $plan ??= $framework::plan($words, $public);
        }
        return $plan;
    }
}
