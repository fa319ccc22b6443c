--TEST--
A page has the settings that -d gives, and a buffer of the usual size
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

$root = site([
    'php.ini' => "html_errors=On\noutput_buffering=4096\nvariables_order=GPC\n",
    'index.php' => 'echo "is "; $size = ob_get_status()["buffer_size"] ?? null; ob_start(null, 4096); echo json_encode([ini_get("html_errors"), $size ? $size === ob_get_status()["buffer_size"] : null]);',
    'flush.php' => 'echo "first "; while (!file_exists("seen")) usleep(1000); echo ob_list_handlers()[0] ?? "none";',
]);
$settings = getenv('PHASYNC_TEST_SETTINGS');
foreach (['', '-d html_errors=0 -doutput_buffering=0'] as $given) {
    putenv("PHASYNC_TEST_SETTINGS=$settings -c $root/php.ini $given");
    $server = new Served($root);
    echo $server->get('/'), "\n";
}

putenv("PHASYNC_TEST_SETTINGS=$settings -d output_buffering=0 -d implicit_flush=1");
$client = ($server = new Served($root))->send("GET /flush.php HTTP/1.0\r\n\r\n");
stream_get_line($client, 4096, "\r\n\r\n");
echo fread($client, 6), touch("$root/seen") ? stream_get_contents($client) : '', "\n";

putenv("PHASYNC_TEST_SETTINGS=$settings -d output_handler=mb_output_handler");
echo (new Served($root))->get('/flush.php'), "\n";
?>
--EXPECT--
200 is ["1",true]
200 is ["0",null]
first none
200 first mb_output_handler
