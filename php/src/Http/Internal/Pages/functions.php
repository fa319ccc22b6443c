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
