<?php

declare(strict_types=1);

namespace phasync\Http\Internal;

use phasync\Http\Request;
use phasync\Http\Response;

use function phasync\ext\route_http_head;

/**
 * A directory that is open to the web. The extension finds what each request is for, by its files and their .htaccess.
 *
 * @internal
 */
final class DocumentRoot
{
    /** It may be a link that a deployment moves. */
    public readonly string $path;

    public function __construct(string $path)
    {
        Requirements::extension();
        if (!is_dir($path)) {
            throw new \ValueError("{$path} is not a directory");
        }
        $this->path = Process::absolute($path);
    }

    /** Returns the reply to a request that nothing else answers. */
    public static function refuse(Request $request): Response
    {
        return (
            $request->method === 'GET' || $request->method === 'HEAD'
                ? new Response("Not Found\n", 404)
                : new Response("Method Not Allowed\n", 405, ['Allow' => 'GET, HEAD'])
        );
    }

    /** Null unless the request reads a static file. */
    public function serve(Request $request): ?Response
    {
        $found = $this->route($request, runsScripts: false);
        return $found instanceof Response ? $found : null;
    }

    /**
     * @return Response|array{'script', int, string, string, string, list<string>}|null see route_http_head()
     * @mago-expect lint:no-boolean-flag-parameter
     */
    public function route(Request $request, bool $runsScripts): Response|array|null
    {
        $server = $request->exchanges()?->server;
        $found = $server === null
            ? route_http_head($request->head, $this->path, $runsScripts)
            : $server->route($request->id, $this->path, $runsScripts);
        if ($found === null || $found[0] === 'script') {
            /** @var ?array{'script', int, string, string, string, list<string>} */
            return $found;
        }
        [$kind, $status, $lines, $text] = $found;
        $headers = [];
        foreach ($lines as $line) {
            [$name, $value] = Text::split($line, ':');
            $headers[$name] = isset($headers[$name]) ? $headers[$name] . ",{$value}" : ltrim($value);
        }
        return $kind === 'file' ? Response::file($text, $status, $headers) : new Response($text, $status, $headers);
    }
}
