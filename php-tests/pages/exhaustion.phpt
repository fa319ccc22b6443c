--TEST--
A page that runs out of memory ends alone, wherever PHP gets to raise that, and however far past the limit it asks
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

// Recent releases of PHP let `$a . $a[0]` succeed, and raise the error at the next jump or call.
$pages = [
    'last line' => '$b = $a . $a[0];',
    'buffer' => 'ob_start(fn() => ""); echo $a;',
    'call of the loop' => 'phasync::sleep(0); $b = $a . $a[0]; phasync::sleep(0); echo "went on ";',
    'coroutine' => 'phasync::await(phasync::go(function () use ($a) { usleep(1); return $a . $a[0]; })); echo "went on ";',
    'coroutine at its start' => 'phasync::go(fn() => $a . $a[0]); usleep(1000); echo "went on ";',
    'scope' => 'phasync::run(fn() => $a . $a[0]); echo "went on ";',
    'task' => 'phasync::await(phasync::task((function () use ($a) { yield phasync\Op::sleep(0.001); return $a . $a[0]; })())); echo "went on ";',
    'finish' => 'ob_start(fn($text) => $a . $text); echo "."; fastcgi_finish_request();',
    'far past' => '$b = "$a$a$a$a$a$a$a$a$a$a$a$a$a$a$a$a";',
    'far past in a coroutine' => 'phasync::await(phasync::go(function () use ($a) { usleep(1); return "$a$a$a$a$a$a$a$a$a$a$a$a$a$a$a$a"; }));',
];
$start = <<<'PHP'
    register_shutdown_function(fn() => error_log('ended: ' . strtok(error_get_last()['message'] ?? 'well', '(') . '.'));
    $a = str_repeat('x', 12 << 20);
    PHP;
$files = ['wait.php' => 'touch("waiting"); while (!file_exists("go")) usleep(2000); echo "unharmed";', 'form.php' => ''];
foreach (array_values($pages) as $number => $code) {
    $files["$number.php"] = $start . $code;
}
[$root, $uploads] = [site($files), new_directory()];
$settings = "-d memory_limit=16M -d output_buffering=0 -d display_startup_errors=1 -d post_max_size=200M -d upload_tmp_dir=$uploads";
putenv('PHASYNC_TEST_SETTINGS=' . getenv('PHASYNC_TEST_SETTINGS') . " $settings");
$server = new Served($root);

$beside = function (string $name, Closure $fail) use ($root, $server) {
    array_map('unlink', glob("$root/{go,waiting}", GLOB_BRACE));
    $other = $server->ask('/wait.php');
    wait_until(fn() => file_exists("$root/waiting"));
    $said = $fail();
    touch("$root/go");
    say("$name: $said, " . reply($other));
};
foreach (array_keys($pages) as $number => $name) {
    $beside($name, function () use ($server, $number) {
        $text = fetch($server->url, "/$number.php")[2];
        return (str_contains($text, 'went on') ? 'went on' : '') . trim($server->program->expect('ended: (.*)\.'));
    });
}
$beside('form', function () use ($server, $uploads) {
    $fields = ['file' => new CURLStringFile('a', 'a.txt'), 'text' => str_repeat('x', 40 << 20)];
    $text = fetch($server->url, '/form.php', [CURLOPT_POSTFIELDS => $fields])[2];
    return json_encode(str_contains($text, 'Allowed memory size of 16777216 bytes')) . ', ' . count(glob("$uploads/*")) . ' files left';
});
say(json_encode(preg_match('/TypeError|called exit|exited with|killed by/', $server->stop()) === 0));
?>
--INI--
memory_limit=512M
--EXPECT--
last line: Allowed memory size of 16777216 bytes exhausted, 200 unharmed
buffer: Allowed memory size of 16777216 bytes exhausted, 200 unharmed
call of the loop: Allowed memory size of 16777216 bytes exhausted, 200 unharmed
coroutine: Allowed memory size of 16777216 bytes exhausted, 200 unharmed
coroutine at its start: Allowed memory size of 16777216 bytes exhausted, 200 unharmed
scope: Allowed memory size of 16777216 bytes exhausted, 200 unharmed
task: Allowed memory size of 16777216 bytes exhausted, 200 unharmed
finish: Allowed memory size of 16777216 bytes exhausted, 200 unharmed
far past: Allowed memory size of 16777216 bytes exhausted, 200 unharmed
far past in a coroutine: Allowed memory size of 16777216 bytes exhausted, 200 unharmed
form: true, 0 files left, 200 unharmed
true
