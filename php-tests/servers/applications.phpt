--TEST--
Laravel, Symfony and Slim give 200 users at once what PHP-FPM gives them, also with the boot kept
--FILE--
<?php
require __DIR__ . '/../support/Fpm.php';
require __DIR__ . '/../support/kept.php';

const APPS = __DIR__ . '/../apps';
const USERS = 200;

/** Each user opens the form, uploads a note, and reads it back. Half of them at a time, for the database's sake. */
function visit(string $who, string $url): array
{
    $all = ['missing' => fetch($url, '/missing'), 'forged' => fetch($url, '/notes?wait=0', [CURLOPT_CUSTOMREQUEST => 'DELETE'])];
    $all['forged'][2] = $all['missing'][2] = '';
    foreach (array_chunk(range(1, USERS), USERS / 2) as $users) {
        $forms = fetch_all($url, array_fill_keys($users, '/notes?wait=0.01'));
        [$posts, $reads] = [[], []];
        foreach ($forms as $n => $form) {
            $token = preg_match('/name="_token" value="(\w+)"/', $form[2], $found) ? ['_token' => $found[1]] : [];
            $fields = $token + ['user' => "user$n", 'file' => new CURLStringFile("secret$n", "file$n.txt")];
            $posts[$n] = ['/notes', with_cookies(cookies_of($form), [CURLOPT_POSTFIELDS => $fields])];
        }
        $saved = fetch_all($url, $posts);
        foreach ($saved as $n => $reply) {
            $reads[$n] = ['/notes?wait=0.01', with_cookies(cookies_of($reply, cookies_of($forms[$n])))];
        }
        foreach (fetch_all($url, $reads) as $n => $page) {
            $all += ["form $n" => $forms[$n], "post $n" => $saved[$n], "page $n" => $page];
            str_contains($page[2], "<h1>user$n</h1><p>Saved for user$n</p>\n<li>file$n.txt: secret$n</li>")
                || exit("$who, user $n: " . json_encode(array_map(fn($reply) => "$reply[0] $reply[2]", [$forms[$n], $saved[$n], $page])));
        }
    }
    return $all;
}

function open_connections(PDO $database): int
{
    return $database->query('SELECT COUNT(*) - 1 FROM information_schema.processlist WHERE db = DATABASE()')->fetchColumn();
}

$varying = ['/(?<=session=|TOKEN=|value=")[^;"]+/', '/(expires|max-age)(=|: )[^;\n]+/i'];
foreach (['laravel' => '/laravel/public', 'symfony' => '/symfony/public', 'slim' => '/slim'] as $name => $root) {
    prepare_application();
    $fpm = new Fpm(realpath(APPS . $root));
    // Blade writes a view in place, so one of several processes that all compile it can find it empty.
    fetch($fpm->url, '/notes?wait=0')[0] === 200 || exit("$name does not start under PHP-FPM");
    $theirs = visit('PHP-FPM', $fpm->url);
    unset($fpm);

    $database = prepare_application();
    // The first requests write the framework's caches.
    $server = new Served(APPS . $root, '--no-keep-boot');
    fetch($server->url, '/notes?wait=0');
    fetch($server->url, '/missing');
    $server->stop();
    $name === 'slim' || let_files_settle();
    $server = Served::with(['opcache.revalidate_freq=0'], APPS . $root);
    echo "$name: ", compare_replies($theirs, visit('phasync', $server->url), $varying), ' agree';
    wait_until(fn() => open_connections($database) === 0);
    $said = preg_replace(['/.* Deprecated:.*\n/', '/.*index\.php: /'], '', $server->stop());
    echo ", and no connection is left\n", $said;
    if ($name === 'slim') {
        break;
    }

    prepare_application();
    $project = $name === 'laravel'
        ? laravel_project(APPS . '/laravel')
        : site(['worker.php' => recipe($name, 'frameworks'), 'vendor/autoload.php' => 'require ' . var_export(APPS . '/symfony/vendor/autoload.php', true) . ';']);
    $server = new Served("$project/worker.php");
    echo "$name, booted: ", compare_replies($theirs, visit('phasync', $server->url), $varying), " agree\n", $server->stop();
    if ($name === 'symfony') {
        prepare_application();
        putenv('APP_RUNTIME=phasync\Http\Symfony\Runtime');
        $program = new Program(Program::command(APPS . '/symfony/public/index.php', '--listen', '127.0.0.1:0', '--workers', '2'));
        putenv('APP_RUNTIME');
        echo 'symfony, runtime: ', compare_replies($theirs, visit('phasync', $program->expect('Listening on (\S+)')), $varying), " agree\n";
        $program->signal(SIGTERM);
        $program->finish();
    }
}
?>
--EXPECT--
laravel: 602 agree, and no connection is left
Laravel keeps its boot
laravel, booted: 602 agree
symfony: 602 agree, and no connection is left
Symfony keeps its boot
symfony, booted: 602 agree
symfony, runtime: 602 agree
slim: 602 agree, and no connection is left
