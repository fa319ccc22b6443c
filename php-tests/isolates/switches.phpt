--TEST--
A switch survives any setting that an isolate has changed, and leaves no error behind
--FILE--
<?php
require __DIR__ . '/../support/isolates.php';

// Their handlers warn, or refuse, each time that they are called.
$noisy = ['iconv.internal_encoding' => 'ISO-8859-1', 'mbstring.http_output' => 'ISO-8859-1', 'auto_detect_line_endings' => '1'];
show('deprecated', in_isolates(2, function ($me) use ($noisy) {
    foreach ($me === 1 ? $noisy : [] as $name => $value) @ini_set($name, $value);
    error_clear_last();
    usleep(2000); usleep(2000);
    return [ini_get('auto_detect_line_endings'), error_get_last()];
}));

$wrong = [];
foreach (ini_get_all() as $name => $setting) {
    if ($setting['access'] & INI_USER && !preg_match('/^(phasync|opcache|xdebug|session|zlib)\.|^(open_basedir|memory_limit|max_execution_time|error_reporting|zend.enable_gc|fiber.stack_size)$/', $name)) {
        $isolate = new phasync\Isolate();
        $set = $isolate->run(function () use ($name) { try { @ini_set($name, '2'); } catch (ValueError) {} return ini_get($name); });
        if (ini_get($name) !== (string) $setting['local_value'] || $isolate->run(fn() => ini_get($name)) !== $set) $wrong[] = $name;
    }
}
show('each setting', $wrong);

echo run_php(<<<'PHP'
    class Kept extends SessionHandler { function write($id, $data): bool { echo "wrote $data\n"; return true; } }
    ob_start();
    $isolate = new phasync\Isolate();
    $isolate->run(function () { session_save_path(sys_get_temp_dir()); session_set_save_handler(new Kept()); session_start(); usleep(1000); });
    $isolate->run(function () { $_SESSION['a'] = 1; session_write_close(); unlink(session_save_path() . '/sess_' . session_id()); });
    PHP)[0];
?>
--EXPECT--
deprecated: [["1",null],["0",null]]
each setting: []
wrote a|i:1;
