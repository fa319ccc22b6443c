--TEST--
Each last error and cursor is that of the coroutine which set it
--FILE--
<?php
require __DIR__ . '/../support/isolates.php';

// What sets it, in one of two ways, and what reads it.
$cases = [
    'error_get_last' => [fn($me) => @trigger_error("$me"), fn() => error_get_last()['message'] ?? null],
    'json_last_error' => [fn($me) => json_decode($me === 1 ? 'x' : '[[1]]', depth: 1), json_last_error_msg(...)],
    'preg_last_error' => [fn($me) => preg_match('/./u', $me === 1 ? "\xff" : 'é', $match, 0, $me - 1), preg_last_error(...)],
    'strtok' => [fn($me) => strtok("first second$me", ' '), fn() => @strtok(' ')],
    'DateTime' => [fn($me) => date_create($me === 1 ? '2020-02-31' : 'no date at all'), DateTime::getLastErrors(...)],
    'posix' => [fn($me) => $me === 1 ? posix_access('/no/such/file') : posix_kill(getmypid(), 999), posix_get_last_error(...)],
    'pcntl' => [fn($me) => $me === 1 ? pcntl_waitpid(1, $status, WNOHANG) : @pcntl_exec('/no/such/file'), pcntl_get_last_error(...)],
    'sockets' => [fn($me) => $me === 1 ? @socket_create(AF_INET, SOCK_STREAM, 250) : @socket_listen(socket_create(AF_INET, SOCK_DGRAM, 0)), fn() => socket_last_error()],
    'openssl' => [fn($me) => $me === 1 ? openssl_pkey_get_public('x') : @openssl_decrypt('AAAA', 'aes-128-ecb', 'key'), openssl_error_string(...)],
    'libxml' => [fn($me) => @simplexml_load_string($me === 1 ? '<a>' : '<a></b>x'), fn() => libxml_get_last_error()->code ?? null],
    'mb_ereg_search' => [fn($me) => [mb_ereg_search_init("a$me b$me", '\w+'), mb_ereg_search()], function () { try { return mb_ereg_search_regs(); } catch (Error) { return null; } }],
    'readdir' => [fn($me) => opendir($me === 1 ? __DIR__ : __DIR__ . '/../child'), function () {
        try { for ($names = []; ($name = readdir()) !== false; $names[] = $name); } catch (TypeError) { return null; }
        closedir();
        return $names;
    }],
];
if (extension_loaded('intl')) {
    $cases['intl'] = [fn($me) => $me === 1 ? Normalizer::normalize("\xff") : msgfmt_create('en', '{'), intl_get_error_code(...)];
}
if (extension_loaded('mysqli')) {
    mysqli_report(MYSQLI_REPORT_OFF);
    $cases['mysqli'] = [fn($me) => @mysqli_connect('localhost', socket: $me === 1 ? '/no/such/socket' : '/dev/null'), mysqli_connect_error(...)];
}
foreach ($cases as $name => [$set, $read]) {
    $alone = array_map(fn($me) => together(1, function () use ($me, $set, $read) { $me < 3 && $set($me); return $read(); })[0], [1, 2, 3]);
    $mixed = together(3, function ($me) use ($set, $read) { $me < 3 && $set($me); phasync::yield(); phasync::yield(); return $read(); });
    $step = function ($me) use ($set, $read) { $me < 3 && $set($me); yield; return $read(); };
    $tasks = phasync::run(fn() => array_map(phasync::await(...), array_map(fn($me) => phasync::task($step($me)), [1, 2, 3])));
    if ($mixed !== $alone || $tasks !== $alone || count(array_unique(array_map(serialize(...), $alone))) < 3) {
        show($name, $alone, $mixed, $tasks);
    }
}

$file = code_file('');
show('the stat cache', together(2, function ($me) use ($file) {
    return $me === 1 ? [filesize($file), phasync::yield()][0] : [fwrite(fopen($file, 'a'), 'more'), filesize($file)][1];
}));
?>
--EXPECT--
the stat cache: [6,10]
