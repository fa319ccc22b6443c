<?php

declare(strict_types=1);

require_once __DIR__ . '/Fpm.php';

/** One user of a site. It keeps cookies, follows redirects, fills in forms, and loads the assets of each page. */
final class Browser
{
    private const ASSETS = '//script/@src | //img/@src | //link[contains(@rel, "stylesheet") or contains(@rel, "icon")]/@href';

    /** The body of the last page. */
    public string $page = '';

    private string $target = '/';
    private array $jar = [];
    private int $step = 0;

    public function __construct(
        public readonly string $user,
        private readonly Visits $visits,
    ) {}

    /** Throws unless the page holds $expected, so that two servers cannot agree by both failing. */
    public function open(string $target, string $expected, array $options = []): void
    {
        $this->target = $target = self::resolve($this->target, $target);
        [$reply] = Fiber::suspend([[$target, with_cookies($this->jar, $options)]]);
        $this->visits->pages["{$this->user} " . ++$this->step] = [$target, $reply];
        $this->jar = array_diff(cookies_of($reply, $this->jar), ['deleted', '%20']);
        $this->page = $reply[2];
        if (($location = header_of($reply, 'Location')) !== null) {
            $this->open($location, $expected);
        } elseif (!str_contains($this->page, $expected)) {
            $text = substr(
                preg_replace(['~<(script|style|select).*?</\1>|<.*?>~s', '/\s+/'], ' ', $this->page),
                0,
                1500,
            );
            throw new RuntimeException("{$this->user} found no '{$expected}' in {$target}: {$reply[0]} {$text}");
        } elseif (str_starts_with(header_of($reply, 'Content-Type') ?? '', 'text/html')) {
            $this->load($this->select(self::ASSETS), $target);
        }
    }

    /** Opens the pages, which map targets to their texts, in an order of this user's own. */
    public function browse(array $pages): void
    {
        $order = new Random\Randomizer(new Random\Engine\Mt19937(crc32($this->user)));
        foreach ($order->shuffleArray(array_keys($pages)) as $target) {
            $this->open($target, $pages[$target]);
        }
    }

    /** Posts the form that has the first of $values among its fields. */
    public function submit(array $values, string $expected): void
    {
        $form = '(//form[.//*[@name="' . array_key_first($values) . '"]])[1]';
        $document = $this->document();
        $fields = [];
        $kept = 'not(@type="submit" or @type="button" or @type="file" or @type="checkbox" or @type="radio") or @checked';
        foreach ($document->query("{$form}//input[@name][{$kept}] | {$form}//select[@name]") as $field) {
            $value = 'string((@value | (.//option[@selected] | self::*[not(.//option[@selected])]//option)/@value)[1])';
            $fields[$field->getAttribute('name')] = $document->evaluate($value, $field);
        }
        $fields = array_replace($fields, $values);
        $hasFile = array_filter($fields, is_object(...)) !== [];
        $action = $document->evaluate("string({$form}/@action)");
        $this->open($action, $expected, [CURLOPT_POSTFIELDS => $hasFile ? $fields : http_build_query($fields)]);
    }

    /** The first group of the pattern's match in the last page. */
    public function find(string $pattern): string
    {
        $found = [];
        return preg_match($pattern, $this->page, $found) === 1
            ? html_entity_decode($found[1])
            : throw new RuntimeException("{$this->user} found nothing like {$pattern} in {$this->target}");
    }

    /** Loads at once those that no user has loaded, and then what stylesheets among them name. */
    private function load(array $links, string $base): void
    {
        $requests = [];
        foreach ($links as $link) {
            $target = self::resolve($base, $link);
            if ($target !== null && $this->visits->isNewAsset($target)) {
                $requests[$target] = [$target, with_cookies($this->jar)];
            }
        }
        foreach ($requests === [] ? [] : Fiber::suspend($requests) as $target => $reply) {
            $this->visits->addAsset($target, $reply);
            if (str_starts_with(header_of($reply, 'Content-Type') ?? '', 'text/css')) {
                $found = [];
                preg_match_all('/\burl\(["\']?([^"\')]+)/', $reply[2], $found);
                $this->load($found[1], $target);
            }
        }
    }

    private function document(): DOMXPath
    {
        $document = new DOMDocument();
        $document->loadHTML('<?xml encoding="utf-8">' . $this->page, LIBXML_NOERROR | LIBXML_NOWARNING);
        return new DOMXPath($document);
    }

    private function select(string $attributes): array
    {
        return array_column(iterator_to_array($this->document()->query($attributes)), 'value');
    }

    /** The target of a link, or null if it leaves the site. */
    private static function resolve(string $base, string $link): ?string
    {
        $link = strtr(preg_replace(['~^(http:)?//localhost(:\d+)?/?~', '/#.*/s'], ['/', ''], $link), [' ' => '%20']);
        $path = explode('?', $base)[0];
        $target = match (true) {
            preg_match('~^(\w+:|//)~', $link) === 1 => null,
            $link === '' => $base,
            $link[0] === '/' => $link,
            $link[0] === '?' => $path . $link,
            default => substr($path, 0, strrpos($path, '/') + 1) . $link,
        };
        for ($count = 1; $target !== null && $count > 0;) {
            $target = preg_replace('~^[^?]*?\K/(\.|[^/?]+/\.\.)/~', '/', $target, 1, $count);
        }
        return $target;
    }
}

function header_of(array $reply, string $name): ?string
{
    $lines = preg_grep("/^{$name}:/i", $reply[1]);
    return $lines === [] ? null : trim(explode(':', reset($lines), 2)[1]);
}
