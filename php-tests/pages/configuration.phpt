--TEST--
.user.ini, php.ini's sections, open_basedir and disable_functions bind pages, and do not stop the server
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

const SHOW = 'echo implode(" ", array_map(ini_get(...), ["precision", "post_max_size", "max_execution_time"])), " ", json_encode(ini_set("precision", "3") !== false);';
const GUARD = "; The guard\nprecision = 9\nauto_prepend_file = \"../guard.php\"\n";

$saved = [
    'plain' => GUARD,
    'crlf' => "\u{feff}" . strtr(substr(GUARD, 12), ["\n" => "\r\n"]),
    'cr' => strtr(GUARD, "\n", "\r"),
    'unended' => rtrim(GUARD),
    'utf16' => "\xff\xfe" . preg_replace('/./s', "\$0\0", GUARD),
    'pasted' => strtr(GUARD, [' = ' => "\u{a0}=\u{a0}"]),
    'case' => strtr(GUARD, ['auto_prepend_file' => 'Auto_Prepend_File']),
];
$files = ['guard.php' => 'http_response_code(403); exit("denied");', '.user.ini' => "precision=10\npost_max_size=1K\nfile_uploads=0"];
foreach ($saved as $name => $text) {
    $files += ["$name/.user.ini" => $text, "$name/index.php" => 'echo "private";'];
}
$root = site($files + [
    'index.php' => SHOW,
    'values/.htaccess' => "php_value precision 8\nphp_value max_execution_time 45\n", 'values/index.php' => SHOW . 'echo isset($_SERVER["PHP_VALUE"]) ? " shown" : "";',
    'form.php' => 'echo count($_POST), ini_get("file_uploads");',
    'a/.user.ini' => 'precision=11', 'a/b/index.php' => SHOW,
    'fixed/.user.ini' => 'precision=11', 'fixed/index.php' => SHOW,
    'broken/.user.ini' => "precision=12\nuser_agent=me # mine\nfoo(bar)=1\n", 'broken/index.php' => SHOW,
]);
$limited = site([
    'www/first.php' => 'isset($_SERVER["REQUEST_URI"]) ? print "first " : exit("prepended to the server");',
    'www/index.php' => 'echo json_encode([function_exists("pcntl_fork"), function_exists("exec"), str_contains(ini_get("disable_functions"), "exec"),
        @file_get_contents("../secret"), ini_set("open_basedir", "/"), ini_set("open_basedir", __DIR__) !== false]);',
    'www/phasync' => '<?php echo json_encode([function_exists("exec"), @file_get_contents(__DIR__ . "/../secret")]);',
    'secret' => 'secret',
]);
$limits = [
    "open_basedir=$limited/www",
    'disable_functions=exec,proc_open,pcntl_exec,pcntl_fork,pcntl_signal,pcntl_waitpid,posix_kill,putenv,set_time_limit',
];
$sections = site(['sections.ini' => "[PATH=$root/fixed]\nprecision=5\n[HOST=Other.Test]\nprecision=6\n[PATH=/elsewhere]\nmax_execution_time=7\n"]);
putenv('PHP_INI_SCAN_DIR=' . getenv('PHP_INI_SCAN_DIR') . ":$sections");

foreach (['isolate', 'process'] as $isolation) {
    echo "$isolation\n";
    $server = Served::with(['display_startup_errors=0', 'user_ini.cache_ttl=2'], $root, "--isolation=$isolation");
    foreach (['/', '/a/b/', '/fixed/', '/broken/', '/values/', '/'] as $target) {
        say("$target {$server->get($target)}");
    }
    say($server->program->expect('(broken/.user.ini has a syntax error)'));
    say($server->program->expect('(the # is part of the value of \w+)'));
    say('host ' . $server->curl('/', '-H', 'Host: OTHER.test') . ', ' . $server->curl('/', '-H', 'Host: display_errors'));
    say('form ' . $server->curl('/form.php', '-F', 'a=1') . ' ' . substr($server->curl('/form.php', '-F', 'a=' . str_repeat('x', 2000)), -2));
    say(implode(' ', array_map(fn($name) => "$name: {$server->get("/$name/")},", array_keys($saved))));
    put_file("$root/a/.user.ini", 'precision=13');
    wait_until(fn() => str_starts_with($server->get('/a/b/'), '200 13'));
    put_file("$root/a/.user.ini", 'precision=11');
    $server->stop();

    $server = Served::with([...$limits, "auto_prepend_file=$limited/www/first.php"], "$limited/www", "--isolation=$isolation");
    say($server->get('/') . ', ' . $server->get('/') . $server->stop());
}

echo "A script cannot pass for the command: ";
say(output_of(php_command(...array_map(fn($limit) => "-d$limit", $limits), ...["$limited/www/phasync", 'serve', $root])));
$server = Served::with(['disable_functions=passthru'], 'return fn() => new Response(json_encode(function_exists("passthru")));');
say('A handler is bound: ' . $server->get('/') . $server->stop());
?>
--EXPECT--
isolate
/ 200 10 1K 30 true
/a/b/ 200 11 1K 30 true
/fixed/ 200 5 1K 30 false
/broken/ 200 12 1K 30 true
/values/ 200 10 1K 45 true
/ 200 10 1K 30 true
broken/.user.ini has a syntax error
the # is part of the value of user_agent
host 6 1K 30 false, 10 1K 30 true
form 11 01
plain: 403 denied, crlf: 403 denied, cr: 403 denied, unended: 403 denied, utf16: 403 denied, pasted: 403 denied, case: 403 denied,
200 first [false,false,true,false,false,true], 200 first [false,false,true,false,false,true]
process
/ 200 10 1K 30 true
/a/b/ 200 11 1K 30 true
/fixed/ 200 5 1K 30 false
/broken/ 200 12 1K 30 true
/values/ 200 10 1K 45 true
/ 200 10 1K 30 true
broken/.user.ini has a syntax error
the # is part of the value of user_agent
host 6 1K 30 false, 10 1K 30 true
form 11 01
plain: 403 denied, crlf: 403 denied, cr: 403 denied, unended: 403 denied, utf16: 403 denied, pasted: 403 denied, case: 403 denied,
200 first [false,false,true,false,false,true], 200 first [false,false,true,false,false,true]
A script cannot pass for the command: [false,false]
A handler is bound: 200 false
