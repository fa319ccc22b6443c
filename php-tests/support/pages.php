<?php

declare(strict_types=1);

require_once __DIR__ . '/Served.php';

/** A new directory with these files. One whose name ends in .php gets its opening tag here. */
function site(array $files): string
{
    $root = new_directory();
    foreach ($files as $name => $content) {
        put_file("{$root}/{$name}", $content);
    }
    return $root;
}

function put_file(string $path, string $content): void
{
    is_dir(dirname($path)) || mkdir(dirname($path), recursive: true);
    file_put_contents("{$path}.new", (str_ends_with($path, '.php') ? '<?php ' : '') . $content);
    rename("{$path}.new", $path);
}

/**
 * Sends all the requests at once, and returns each reply as its status, its header lines and its body.
 *
 * A request is a target, or a list of that and curl's options.
 */
function fetch_all(string $url, array $requests): array
{
    [$multi, $handles, $replies] = [curl_multi_init(), [], []];
    foreach ($requests as $key => $request) {
        [$target, $options] = is_array($request) ? $request : [$request, []];
        $options[CURLOPT_HTTPHEADER] = ['Host: localhost', 'Expect:', ...($options[CURLOPT_HTTPHEADER] ?? [])];
        $options += [CURLOPT_RETURNTRANSFER => true, CURLOPT_HEADER => true, CURLOPT_PATH_AS_IS => true];
        curl_setopt_array(
            $handles[$key] = curl_init($url . $target),
            $options + [CURLOPT_PROXY => '', CURLOPT_TIMEOUT => 120],
        );
        curl_multi_add_handle($multi, $handles[$key]);
    }
    $running = 0;
    while (curl_multi_exec($multi, $running) === CURLM_OK && $running > 0) {
        curl_multi_select($multi);
    }
    foreach ($handles as $key => $handle) {
        [$head, $body] = explode("\r\n\r\n", (string) curl_multi_getcontent($handle), 2) + ['', ''];
        $lines = explode("\r\n", $head);
        $replies[$key] = [(int) substr(array_shift($lines), 9, 3), $lines, $body];
    }
    return $replies;
}

function fetch(string $url, string $target, array $options = []): array
{
    return fetch_all($url, [[$target, $options]])[0];
}

/** The cookies that a reply sets, over those in $jar. */
function cookies_of(array $reply, array $jar = []): array
{
    $found = [];
    preg_match_all('/^Set-Cookie: ([^=]+)=([^;\n]*)/mi', implode("\n", $reply[1]), $found);
    return array_combine($found[1], $found[2]) + $jar;
}

function with_cookies(array $jar, array $options = []): array
{
    return [CURLOPT_COOKIE => implode('; ', array_map(
        static fn($name, $value) => "{$name}={$value}",
        array_keys($jar),
        $jar,
    ))] + $options;
}

/** The code of the manual's block with that mark, without its opening tag. */
function recipe(string $name, string $page): string
{
    $found = [];
    preg_match(
        "/<!-- recipe: {$name} -->\n```php\n<\?php(.*?)```/s",
        file_get_contents(__DIR__ . "/../../docs/{$page}.md"),
        $found,
    );
    return $found[1];
}

/** A folder with the manual's worker.php for the Laravel application in $app. */
function laravel_project(string $app): string
{
    return site([
        'worker.php' => recipe('laravel', 'frameworks'),
        'vendor/autoload.php' => 'require ' . var_export("{$app}/bootstrap/autoload.php", true) . ';',
        'bootstrap/app.php' => 'return require ' . var_export("{$app}/bootstrap/app.php", true) . ';',
    ]);
}

/** Gives the applications that start from now on an empty folder to write to. */
function prepare_storage(): void
{
    putenv('APP_STORAGE=' . ($storage = new_directory()));
    putenv("APP_SERVICES_CACHE={$storage}/services.php");
    putenv("APP_PACKAGES_CACHE={$storage}/packages.php");
}

/** The same, and an empty database. Returns a connection to that. */
function prepare_application(): PDO
{
    prepare_storage();
    putenv('APP_DATABASE=' . ($name = 'app' . bin2hex(random_bytes(6))));
    $database = new PDO('mysql:host=127.0.0.1;port=' . getenv('PHASYNC_MYSQL_PORT'), 'test');
    $database->exec("CREATE DATABASE {$name}; USE {$name}; CREATE TABLE notes (id SERIAL, user TEXT, text TEXT)");
    return $database;
}

/** Has the Laravel applications that start from now on load through Composer, and not Debian's 90 autoloaders. */
function prepare_composer(string ...$folders): void
{
    dump_class_map($root = new_directory(), ['Illuminate'], $folders);
    putenv("APP_AUTOLOAD={$root}/vendor/autoload.php");
}

/** Has Composer write $root/vendor/autoload.php, for these packages of Debian's and the classes in $folders. */
function dump_class_map(string $root, array $packages, array $folders): void
{
    $code = 'foreach (array_slice($argv, 1) as $it) require_once "$it/autoload.php"; echo json_encode(get_included_files());';
    $included = json_decode(output_of([PHP_BINARY, '-r', $code, ...$packages]));
    $loaders = preg_grep('~/autoload\.php$~', $included);
    $isOfFunctions = static fn(string $file): bool => (
        preg_match('/^\s*(\w+ )?(class|interface|trait) /m', file_get_contents($file)) !== 1
    );
    $autoload = [
        'classmap' => [...array_map(dirname(...), $loaders), ...$folders],
        'files' => array_values(array_filter(array_diff($included, $loaders), $isOfFunctions)),
    ];
    put_file("{$root}/composer.json", json_encode(['autoload' => $autoload]));
    $said = output_of([
        'env',
        'COMPOSER_ALLOW_SUPERUSER=1',
        'COMPOSER_DISABLE_NETWORK=1',
        'composer',
        '-qn',
        "-d{$root}",
        'dump-autoload',
    ]);
    is_file("{$root}/vendor/autoload.php") || throw new RuntimeException($said);
}
