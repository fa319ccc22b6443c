--TEST--
A booted application's requests see what a loader of .env has set, before the boot or in it, and not each other's changes
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

$code = '
    $_ENV["BEFORE"] = $_SERVER["BEFORE"] = "file";
    return Handler::booted(function () {
        foreach (["DURING", "HTTP_X_USER", "HTTPS", "REQUEST_METHOD"] as $name) {
            $_ENV[$name] = $_SERVER[$name] = "boot";
        }
        return function () {
            foreach (["BEFORE", "DURING", "LATER"] as $name) {
                echo $_ENV[$name] ?? "none", "/", $_SERVER[$name] ?? "none", " ";
                $_ENV[$name] = $_SERVER[$name] = "request";
            }
            echo $_SERVER["REQUEST_METHOD"], " ", $_SERVER["HTTP_X_USER"] ?? "no header", " ", $_SERVER["HTTPS"] ?? "no TLS";
        };
    });';
foreach (['GPCS', 'EGPCS'] as $order) {
    $server = Served::with(["variables_order=$order"], $code, '--workers', '1');
    say($server->get('/') . "\n" . $server->get('/') . $server->stop());
}
?>
--EXPECT--
200 file/file boot/boot none/none GET no header no TLS
200 file/file boot/boot none/none GET no header no TLS
200 file/file boot/boot none/none GET no header no TLS
200 file/file boot/boot none/none GET no header no TLS
