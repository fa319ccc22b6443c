<?php

declare(strict_types=1);

namespace phasync\Http\Internal\Pages;

use phasync\Http\Request;

/**
 * A request's whole body. It arrives before the page starts, as behind nginx, so a slow upload holds no application.
 * While this is held, the request goes on if its client leaves or `--timeout` passes: PHP notices that only when it writes.
 *
 * @internal
 */
final class Body
{
    private const IN_MEMORY = 256 << 10;

    /** @param string|resource $content a file at its start, if it is large */
    private function __construct(
        public readonly mixed $content,
        public readonly int $length,
        private readonly Request $request,
    ) {
        $request->outlastClient(true);
    }

    public function __destruct()
    {
        $this->request->outlastClient(false);
    }

    public static function of(Request $request): self
    {
        if (
            $request->method === 'GET'
            && preg_match('/\n(?:content-length|transfer-encoding):/i', $request->head) === 0
        ) {
            return new self('', 0, $request);
        }
        $request->arrivedBody(); // One that has come with its head then needs no Exchange.
        [$text, $file, $length] = ['', null, 0];
        foreach ($request->stream() as $piece) {
            $length += \strlen($piece);
            $text .= $piece;
            if ($length > self::IN_MEMORY) {
                $file ??= tmpfile();
                if ($file === false || fwrite($file, $text) !== \strlen($text)) {
                    throw new \RuntimeException("Cannot keep the request's body in " . sys_get_temp_dir());
                }
                $text = '';
            }
        }
        if ($file !== null) {
            rewind($file);
        }
        return new self($file ?? $text, $length, $request);
    }
}
