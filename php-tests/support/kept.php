<?php

declare(strict_types=1);

require_once __DIR__ . '/pages.php';

/** A boot is not kept while its files are so new that a change could go unseen. */
function let_files_settle(): void
{
    time_sleep_until(time() + 2.05);
}

function kept_laravel(array $more = []): string
{
    $storage = new_directory();
    putenv("APP_STORAGE={$storage}");
    putenv("APP_SERVICES_CACHE={$storage}/services.php");
    putenv("APP_PACKAGES_CACHE={$storage}/packages.php");
    putenv('GRAPH=' . __DIR__ . '/RandomGraph.php');
    $root = site($more + (require __DIR__ . '/../apps/kept-laravel.php'));
    // The first request writes the list of providers.
    $server = serve_kept($root);
    fetch($server->url, '/greeting');
    $server->stop();
    let_files_settle();
    return $root;
}

function serve_kept(string $root, string ...$flags): Served
{
    return Served::with(['opcache.revalidate_freq=0'], "{$root}/public", ...$flags);
}

/** With one boot for all requests. A page goes on after its reply, so the next could find its boot still lent. */
function serve_one_boot(string $root): Served
{
    return serve_kept($root, '--max-concurrency', '1');
}

/** Stops it, and gives what it has said of the boot. */
function said_of_boot(Served $server, string $root): array
{
    $found = [];
    preg_match_all('~index\.php: ((?:Laravel|Symfony) .*)~', str_replace("{$root}/", '', $server->stop()), $found);
    return $found[1];
}
