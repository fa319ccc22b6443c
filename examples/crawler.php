<?php

/**
 * Crawls one site with plain file_get_contents(), several pages at a time.
 *
 *   php -d extension=modules/phasync.so examples/crawler.php URL [MOST_PAGES]
 *
 * It prints each page with its size, and follows the links that start with "/" or with the site's own address.
 */

declare(strict_types=1);

namespace examples;

use phasync;

require __DIR__ . '/../php/autoload.php';
require __DIR__ . '/support/Crawler.php';
require __DIR__ . '/support/process.php';

$url = [];
$mostPages = filter_var($argv[2] ?? 100, FILTER_VALIDATE_INT, ['options' => ['min_range' => 1]]);
if (preg_match('~^(https?://[^/?#\s]+)(/[^#\s]*)?$~D', $argv[1] ?? '', $url) !== 1 || $mostPages === false) {
    fail('Usage: crawler.php URL [MOST_PAGES]');
}
$crawler = new Crawler($url[1], $mostPages);
phasync::run($crawler->add(...), [$url[2] ?? '/']);
exit($crawler->failures === 0 ? 0 : 1);
