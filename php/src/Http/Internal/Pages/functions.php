<?php

declare(strict_types=1);

// What PHP has under a web server, and not on the command line.

use phasync\Http\Internal\Pages\Page;

if (!function_exists('getallheaders')) {
    /** @return array<string, string> */
    function getallheaders(): array
    {
        /** @var ?Page $page */
        $page = phasync\ext\request_page();
        $headers = [];
        foreach ($page?->request->headers() ?? [] as [$name]) {
            if (preg_match('/^[a-z\d-]+$/iD', $name) === 1) {
                $headers[ucwords(strtolower($name), '-')] ??= (string) $page?->request->header($name);
            }
        }
        return $headers;
    }
}

if (!function_exists('apache_request_headers')) {
    /** @return array<string, string> */
    function apache_request_headers(): array
    {
        return getallheaders();
    }
}

if (!function_exists('fastcgi_finish_request')) {
    function fastcgi_finish_request(): bool
    {
        /** @var ?Page $page */
        $page = phasync\ext\request_page();
        return $page?->finishEarly() ?? false;
    }
}

if (!function_exists('headers_send')) {
    /** With 103, sends the Link headers so far as Early Hints. With a final status, sends the head. Returns the status. */
    function headers_send(int $status = 200): int
    {
        /** @var ?Page $page */
        $page = phasync\ext\request_page();
        if ($status >= 200) {
            http_response_code($status);
            flush();
        } elseif ($status === 103 && $page !== null) {
            // Browsers read no others here, and a cookie is for the reply itself.
            $hints = preg_grep(
                '/^(Link|Content-Security-Policy|Referrer-Policy):[^\x00-\x08\x0a-\x1f\x7f]*$/iD',
                headers_list(),
            );
            $page->request->exchanges()?->server->hint($page->request->id, 200, array_values((array) $hints), '');
        }
        return $status;
    }
}
