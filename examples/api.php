<?php

/**
 * A JSON API on plain PDO. Each worker has a pool of connections, and a query parks only its own request.
 *
 *   DSN='pgsql:host=127.0.0.1;dbname=postgres;user=me' phasync serve examples/api.php
 *
 *   POST /notes        {"text": "..."}
 *   GET /notes         up to 100 of them
 *   GET /notes/ID
 *   DELETE /notes/ID
 *
 * The DSN is of PostgreSQL or MySQL, and includes the user. The table example_notes is made if it is missing.
 */

declare(strict_types=1);

use phasync\Http\Request;
use phasync\Http\Response;
use phasync\Pool;

$dsn = getenv('DSN') ?: throw new RuntimeException('Set DSN to that of a PostgreSQL or MySQL database');
$pool = new Pool(static fn(): PDO => new PDO($dsn), 10);

/** The rows of a SELECT, or how many another statement has changed. */
$query = static fn(string $sql, string ...$values): array|int => $pool->with(static function (PDO $pdo) use (
    $sql,
    $values,
) {
    $statement = $pdo->prepare($sql);
    $statement->execute($values);
    return $statement->columnCount() > 0 ? $statement->fetchAll(PDO::FETCH_ASSOC) : $statement->rowCount();
});

$makeTable = static fn() => $query(
    'CREATE TABLE IF NOT EXISTS example_notes (id CHAR(16) PRIMARY KEY, text TEXT NOT NULL)',
);
try {
    $makeTable();
} catch (PDOException) {
    $makeTable(); // In PostgreSQL, it fails if another worker is making it just then.
}

$error = static fn(int $status, string $why): Response => Response::json(['error' => $why], $status);

$create = static function (Request $request) use ($query, $error): Response {
    $text = json_decode($request->body(), associative: true)['text'] ?? null;
    if (!is_string($text) || strlen($text) > 10_000 || str_contains($text, "\0")) {
        return $error(422, 'Send {"text": "..."}, of up to 10,000 bytes');
    }
    $note = ['id' => bin2hex(random_bytes(8)), 'text' => $text];
    $query('INSERT INTO example_notes VALUES (?, ?)', $note['id'], $text);
    return Response::json($note, 201, ['Location' => "/notes/{$note['id']}"]);
};

return static function (Request $request) use ($query, $error, $create): Response {
    $route = [];
    if (preg_match('~^/notes(?:/([0-9a-f]{16}))?$~D', $request->path, $route) !== 1) {
        return $error(404, 'No such path');
    }
    $id = $route[1] ?? null;
    return match ([$request->method, $id !== null]) {
        ['POST', false] => $create($request),
        ['GET', false] => Response::json($query('SELECT id, text FROM example_notes ORDER BY id LIMIT 100')),
        ['GET', true] => ($notes = $query('SELECT id, text FROM example_notes WHERE id = ?', $id)) === []
            ? $error(404, 'No such note')
            : Response::json($notes[0]),
        ['DELETE', true] => $query('DELETE FROM example_notes WHERE id = ?', $id) === 0
            ? $error(404, 'No such note')
            : new Response('', 204),
        default => $error(405, 'No such method')->withHeaders(['Allow' => $id === null ? 'GET, POST' : 'GET, DELETE']),
    };
};
