--TEST--
GD scales, encodes and decodes a large image on a thread, as libzip writes an archive, and other calls keep off meanwhile
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

function picture(): GdImage
{
    $image = imagecreatetruecolor(600, 400);
    imagefilledellipse($image, 300, 200, 500, 300, 0xff8040);
    return $image;
}

function pixels(GdImage $image): string
{
    return md5(implode(',', array_map(fn($n) => imagecolorat($image, $n, $n), range(0, 99))));
}

$calls = [
    'imagecopyresampled' => function (GdImage $image) {
        imagecopyresampled($small = imagecreatetruecolor(150, 100), $image, 0, 0, 0, 0, 150, 100, 600, 400);
        return $small;
    },
    'imagescale' => fn(GdImage $image) => imagescale($image, 150),
    'imagerotate' => fn(GdImage $image) => imagerotate($image, 5, 0),
];
foreach ($calls as $name => $call) {
    [$expected, $image] = [pixels($call(picture())), picture()];
    disturb($name, fn() => pixels($call($image)) === $expected, fn() => imagefilledrectangle($image, 0, 0, 600, 400, 0));
    disturb($name, fn() => $call($image), phasync::cancel(...));
}

mt_srand(1);
$noise = imagecreatetruecolor(250, 200);
for ($n = 0; $n < 50_000; $n++) {
    imagesetpixel($noise, $n % 250, intdiv($n, 250), mt_rand(0, 0xffffff));
}
$captured = function (Closure $fn): string {
    ob_start();
    $fn();
    return ob_get_clean();
};
foreach (['png', 'jpeg', 'webp', 'gif'] as $type) {
    [$encode, $decode, $file] = ["image$type", "imagecreatefrom$type", temporary_path()];
    $expected = $captured(fn() => $encode($noise));
    $decoded = pixels(imagecreatefromstring($expected));
    disturb("$type, to a file and to the output", fn() => [$encode($noise, $file), file_get_contents($file), $captured(fn() => $encode($noise))] === [true, $expected, $expected], fn() => null);
    disturb("$type, from a file", fn() => pixels($decode($file)) === $decoded, fn() => null);
    disturb("$type, from a string", fn() => pixels(imagecreatefromstring($expected)) === $decoded, fn() => null);
}
foreach (['png', 'jpeg'] as $type) {
    file_put_contents($file, substr($captured(fn() => "image$type"($noise, null, $type === 'png' ? 0 : 100)), 0, 30_000));
    ini_set('gd.jpeg_ignore_warning', '0');
    $damaged = fn() => outcome(fn() => (bool) "imagecreatefrom$type"($file));
    $native = $damaged();
    disturb("$type, cut short, warns as it does natively", fn() => $damaged() === $native && str_contains($native, 'gd-'), fn() => null);
}
$stream = fopen($file, 'w');
disturb('its stream is closed', fn() => imagepng($noise, $stream), fn() => fclose($stream));
disturb('encoding, cancelled', fn() => imagepng($noise), phasync::cancel(...));

$archive = function () use (&$file): ZipArchive {
    ($zip = new ZipArchive())->open($file = temporary_path(), ZipArchive::CREATE);
    $zip->addFromString('a', str_repeat('text', 50_000));
    return $zip;
};
$zip = $archive();
umask(0o077);
disturb('zip', fn() => [$zip->close(), strlen(file_get_contents("zip://$file#a")), decoct(fileperms($file) & 0o777)], function () use ($zip) {
    umask(0);
    echo "meanwhile: $zip->numFiles files, and " . outcome(fn() => $zip->addFromString('b', '')) . "\n";
});
[$progress, $streaming] = [$archive(), new ZipArchive()];
$progress->registerProgressCallback(0.5, function () use (&$calls) { $calls = 'called'; });
echo 'with a callback it parks: ', json_encode(phasync::run(fn() => parks($progress->close(...)))), ", $calls\n";
$streaming->open($file);
$entry = $streaming->getStream('a');
echo 'with a stream it parks: ', json_encode(phasync::run(fn() => parks($streaming->close(...)))), "\n";
?>
--EXPECT--
imagecopyresampled: true
imagecopyresampled: phasync\CancelledException: The coroutine was cancelled
imagescale: true
imagescale: phasync\CancelledException: The coroutine was cancelled
imagerotate: true
imagerotate: phasync\CancelledException: The coroutine was cancelled
png, to a file and to the output: true
png, from a file: true
png, from a string: true
jpeg, to a file and to the output: true
jpeg, from a file: true
jpeg, from a string: true
webp, to a file and to the output: true
webp, from a file: true
webp, from a string: true
gif, to a file and to the output: true
gif, from a file: true
gif, from a string: true
png, cut short, warns as it does natively: true
jpeg, cut short, warns as it does natively: true
its stream is closed: Error: imagepng(): the stream or socket was closed by another coroutine while this call waited
encoding, cancelled: phasync\CancelledException: The coroutine was cancelled
zip: [true,200000,"600"]
meanwhile: 0 files, and ValueError: Invalid or uninitialized Zip object
with a callback it parks: false, called
with a stream it parks: false
