<?php

declare(strict_types=1);

require_once __DIR__ . '/Apache.php';
require_once __DIR__ . '/Browser.php';
require_once __DIR__ . '/Installation.php';

/** Users' visits to one server, and every reply that they got. */
final class Visits
{
    /** @var array<string, array{string, array}> The target and the reply of each step of each user. */
    public array $pages = [];

    /** @var array<string, ?array> Replies by target. Null while one is being loaded. */
    public array $assets = [];

    /** @var array<string, Browser> */
    private array $browsers = [];

    /** @param list<string> $varying Patterns for what differs by chance or with the time. */
    public function __construct(
        private readonly string $url,
        private readonly array $varying,
    ) {}

    /** Has the users make their visits side by side: the next requests of all are sent at once. */
    public function together(array $users, Closure $visit): void
    {
        [$fibers, $asked] = [[], []];
        foreach ($users as $user) {
            $fibers[$user] = new Fiber($visit);
            $asked[$user] = $fibers[$user]->start($this->browsers[$user] ??= new Browser($user, $this), $user);
        }
        while (($asked = array_filter($asked, is_array(...))) !== []) {
            $replies = fetch_all($this->url, array_merge(...array_map(array_values(...), array_values($asked))));
            foreach ($asked as $user => $requests) {
                $own = array_splice($replies, 0, count($requests));
                $asked[$user] = $fibers[$user]->resume(array_combine(array_keys($requests), $own));
            }
        }
    }

    /** For steps whose order shows in later pages, such as those that take the next id of a table. */
    public function inTurn(array $users, Closure $visit): void
    {
        foreach ($users as $user) {
            $this->together([$user], $visit);
        }
    }

    public function isNewAsset(string $target): bool
    {
        $count = count($this->assets);
        $this->assets[preg_replace($this->varying, '*', $target)] ??= null;
        return count($this->assets) > $count;
    }

    public function addAsset(string $target, array $reply): void
    {
        // The headers of a file, and the text of its 404, are each server's own.
        $isScript = preg_match('~^[^?]*(\.php|/)(/|\?|$)~', $target) === 1;
        $this->assets[preg_replace($this->varying, '*', $target)] = $isScript
            ? $reply
            : [$reply[0], [], $reply[0] === 200 ? md5($reply[2]) : ''];
    }
}

/**
 * Makes the same visits to PHP-FPM and to one worker of `phasync serve`, each on the application as it was
 * installed. Prints the replies that differ, and what the server has logged.
 *
 * @param Closure(Visits): void $visit
 */
function compare_visits(Installation $application, array $varying, Closure $visit, bool $behindApache = false): void
{
    $varying = ['/\w{3}, \d\d[ -]\w{3}[ -]\d{4} \d\d:\d\d:\d\d (GMT|\+0000)/', ...$varying];
    $application->save();
    // One worker, so that no race of the application's own shows in the reference.
    $fpm = $behindApache ? new Apache($application->root) : new Fpm($application->root, 1);
    $visit($theirs = new Visits($fpm->url, $varying));
    // Some applications put the port in the names of their cookies.
    $address = substr($fpm->url, strlen('http://'));
    unset($fpm);

    $application->restore();
    $server = new Served(
        $application->root,
        '--listen',
        $address,
        ...array_filter(explode(' ', (string) getenv('SERVE_FLAGS'))),
    );
    $workers = $server->workers();
    try {
        $visit($ours = new Visits($server->url, $varying));
        echo array_diff($workers, $server->workers()) === [] ? '' : "The worker was replaced\n";
    } finally {
        echo $server->stop();
    }

    [$expected, $got] = [[], []];
    foreach ($theirs->pages as $step => [$target, $reply]) {
        $expected["{$step} {$target}"] = $reply;
        $got["{$step} {$target}"] = $ours->pages[$step][1] ?? [0, [], ''];
    }
    echo compare_replies($expected, $got, $varying), ' of ', count($ours->pages), " pages agree\n";
    $same = compare_replies(
        $theirs->assets,
        $ours->assets + array_map(static fn() => [0, [], ''], $theirs->assets),
        $varying,
    );
    $loaded = count(array_keys(array_column($ours->assets, 0), 200, true));
    echo $same === count($ours->assets) ? 'all' : 'not all', " assets agree, and {$loaded} of them load\n";
}
