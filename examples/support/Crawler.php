<?php

declare(strict_types=1);

namespace examples;

use phasync;
use phasync\Semaphore;

/** One coroutine for each page. A Semaphore bounds how many of them fetch at once. */
final class Crawler
{
    private const AT_ONCE = 16;
    private const MOST_BYTES = 1 << 22;

    public int $failures = 0;

    /** @var array<string, true> */
    private array $seen = [];

    private readonly Semaphore $connections;

    public function __construct(
        private readonly string $site,
        private readonly int $mostPages,
    ) {
        $this->connections = new Semaphore(self::AT_ONCE);
    }

    public function add(string $path): void
    {
        if (!isset($this->seen[$path]) && \count($this->seen) < $this->mostPages) {
            $this->seen[$path] = true;
            phasync::go($this->visit(...), [$path]);
        }
    }

    private function visit(string $path): void
    {
        // A redirect could lead off the site, so its page counts as it is.
        $context = stream_context_create(['http' => ['timeout' => 10, 'follow_location' => 0]]);
        $page = $this->connections->with(fn(): string|false => @file_get_contents(
            $this->site . $path,
            context: $context,
            length: self::MOST_BYTES,
        ));
        if ($page === false) {
            ++$this->failures;
            echo "{$path} failed\n";
            return;
        }
        echo $path, ' ', \strlen($page), " bytes\n";
        $links = [];
        preg_match_all('~href="(?:' . preg_quote($this->site, '~') . ')?(/(?!/)[^"#\s]*)~i', $page, $links);
        foreach ($links[1] as $link) {
            $this->add(html_entity_decode($link));
        }
    }
}
