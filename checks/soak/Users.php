<?php

declare(strict_types=1);

namespace phasync\soak;

use CURLStringFile;
use RuntimeException;

/** The users of the Laravel application. Each method is one visit, and throws if a reply is not that user's. */
final class Users
{
    public int $replies = 0;
    /** The replies that were 500 since the database was away. */
    public int $excused = 0;

    public function __construct(
        private readonly string $url,
        private readonly Database $database,
    ) {}

    /** Its name goes through statics, settings, a view and `__get`, with a wait between each. */
    public function reader(): void
    {
        $user = self::newName();
        $page = "<title>{$user}</title><p>{$user} {$user} {$user} {$user}</p>";
        $this->expect("/page?user={$user}&wait=" . random_int(1, 80_000), [], 200, "~^\\s*{$page}\\s*$~D");
    }

    /** Gets a session, uploads a note, and finds that and no other in the database. */
    public function author(): void
    {
        $user = self::newName();
        $start = hrtime(true);
        try {
            $form = $this->expect('/notes?wait=0.05', [], 200, '~^<h1>Nobody</h1><p></p>\s*<form>~');
            $fields = [
                '_token' => explode('"', explode('value="', $form[2])[1])[0],
                'user' => $user,
                'file' => new CURLStringFile("by {$user}", 'note.txt'),
            ];
            $jar = cookies_of($form);
            $saved = $this->expect('/notes', with_cookies($jar, [CURLOPT_POSTFIELDS => $fields]), 302, '~/notes~');
            $page = "<h1>{$user}</h1><p>Saved for {$user}</p>\\s*<li>note.txt: by {$user}</li>\\s*<form>";
            $this->expect('/notes?wait=0.1', with_cookies(cookies_of($saved, $jar)), 200, "~^{$page}~");
        } catch (RuntimeException $problem) {
            if ($problem->getCode() !== 500 || $this->database->hasBeenUpSince($start)) {
                throw $problem;
            }
            $this->excused++;
        }
    }

    private static function newName(): string
    {
        return 'user' . bin2hex(random_bytes(8));
    }

    private function expect(string $target, array $options, int $status, string $pattern): array
    {
        $reply = fetch($this->url, $target, $options);
        if ($reply[0] !== $status || preg_match($pattern, $reply[2]) !== 1) {
            $body = json_encode(substr($reply[2], 0, 300));
            throw new RuntimeException("Expected {$status} {$pattern}, got {$reply[0]} {$body}", $reply[0]);
        }
        $this->replies++;
        return $reply;
    }
}
