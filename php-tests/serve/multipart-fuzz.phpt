--TEST--
A multipart body gives the same parts however it is cut up, and a damaged one is parsed or refused
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

use phasync\Http\Internal\Multipart;
use phasync\Http\RequestException;

function parts(iterable $pieces): array|string
{
    try {
        $parts = [];
        foreach ((new Multipart('multipart/form-data; boundary="b-b"', $pieces))->parts() as $headers => $content) {
            $parts[] = [$headers, implode('', iterator_to_array($content, false))];
        }
        return $parts;
    } catch (RequestException $refusal) {
        return $refusal->getMessage();
    }
}

$words = ["\r", "\n", "\r\n", '-', '--', 'b', 'b-b', '--b-b', "\r\n--b-", ':', ' ', "\0"];
[$first, $last] = explode('-', getenv('FORM_SEEDS') ?: '1-3000');
$outcomes = [];
for ($seed = (int) $first; $seed <= $last; $seed++) {
    mt_srand($seed);
    $text = fn (int $most) => implode('', array_map(fn () => $words[mt_rand(0, 11)], array_fill(0, mt_rand(0, $most), 0)));
    [$body, $expected] = [mt_rand(0, 1) ? '' : "preamble\r\n", []];
    for ($count = mt_rand(0, 3); $count > 0; $count--) {
        for ($content = $text(12); str_contains("$content\r\n--b-", "\r\n--b-b"); $content = $text(12));
        $expected[] = [$count % 2 ? ['a' => "$count"] : [], $content];
        $body .= "--b-b\r\n" . ($count % 2 ? "A: $count\r\n" : '') . "\r\n$content\r\n";
    }
    $body .= '--b-b--' . $text(2);
    if ($seed % 2 === 0) {
        $body = substr_replace($body, $text(2), mt_rand(0, strlen($body)), mt_rand(0, 3));
        $expected = parts([$body]);
    }
    $outcomes[gettype($expected)] = true;
    if (parts(str_split($body, mt_rand(1, 20))) !== $expected) {
        say("seed $seed: " . json_encode($body));
    }
}
say(count($outcomes) . ' kinds of outcome');
say(parts(['--b-b', "\r\nA: ", ...array_fill(0, 100, str_repeat('a', 100))]));
say(json_encode(Multipart::parameters('form-data; NAME="a;\"b\""; filename=c ; name=d')));
?>
--EXPECT--
2 kinds of outcome
A part of the form has too long a head
{"name":"a;\"b\"","filename":"c"}
