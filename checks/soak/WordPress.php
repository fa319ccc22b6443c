<?php

declare(strict_types=1);

namespace phasync\soak;

use Installation;
use RuntimeException;

/** Debian's WordPress, and its users. A visit throws if a reply is not that user's. */
final class WordPress
{
    public readonly Server $server;

    /** @var array<string, array> for each user who is not on a visit, curl's options with the session */
    private array $sessions = [];

    public function __construct(
        private readonly Database $database,
    ) {
        $root = (new Installation('wordpress'))->root;
        put_file("{$root}/memory.php", 'echo require ' . var_export(__DIR__ . '/memory.php', true) . ';');
        $ofOutage = 'mysqli\w*\(\): .*(refused|gone away|greeting|reset)|WordPress database error .*(gone away|shutdown|killed|Lost conn|interrupted)';
        $this->server = new Server('WordPress', $ofOutage, $root);
    }

    public function logIn(): void
    {
        foreach (Installation::USERS as $user) {
            $form = [CURLOPT_POSTFIELDS => "log={$user}&pwd={$user}-password"];
            $cookies = with_cookies(cookies_of($this->server->expect('/wp-login.php', $form, 302, '~~')));
            $nonce = $this->server->expect('/wp-admin/admin-ajax.php?action=rest-nonce', $cookies, 200, '~^\w+$~D')[2];
            $this->sessions[$user] = $cookies + [CURLOPT_HTTPHEADER => ["X-WP-Nonce: {$nonce}"]];
        }
    }

    /** Saves a new biography, and finds it in wp-admin. Then searches the site for it. */
    public function editor(): void
    {
        $user = array_rand($this->sessions);
        $session = $this->sessions[$user];
        unset($this->sessions[$user]);
        [$text, $start] = ['text' . bin2hex(random_bytes(8)), hrtime(true)];
        $greeting = "Howdy, <span class=\"display-name\">{$user}<";
        try {
            $form = $session + [CURLOPT_POSTFIELDS => "description={$text}"];
            $saved = "~\"username\":\"{$user}\".*\"description\":\"{$text}\".*}$~D";
            $this->server->expect('/?rest_route=/wp/v2/users/me', $form, 200, $saved);
            $this->server->expect(
                '/wp-admin/profile.php',
                $session,
                200,
                "~{$greeting}.*>{$text}</textarea>.*</html>~s",
            );
            $this->server->expect("/?s={$text}", $session, 200, "~<title>[^<]*{$text}.*{$greeting}.*</html>~s");
        } catch (RuntimeException $problem) {
            // WordPress takes a query that fails for one that finds nothing, so it may then give any page.
            if ($problem->getCode() === 0 || !$this->database->wasAwayBetween($start, hrtime(true))) {
                throw $problem;
            }
            $this->server->excused++;
        } finally {
            $this->sessions[$user] = $session;
        }
    }
}
