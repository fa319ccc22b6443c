--TEST--
A read that must wait for the disk runs on a thread that owns its buffer
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

// Beside the test, since the temporary folder may be in memory.
$path = __DIR__ . '/disk-' . getmypid() . '.log';
register_shutdown_function(fn () => unlink($path));
$data = random_bytes(6 << 20);
fwrite($file = fopen($path, 'w'), $data);
fsync($file);

/**
 * Prints $name if $read ends with $expected. A quick disk can deliver before the kernel says that it
 * would block, so this tries until $read parks. Where the kernel cannot tell, the read is native.
 */
function from_disk(string $name, Closure $read, Closure $disturb, string $expected = 'true'): void
{
    global $path;
    $canTell = in_array(exec('stat -f -c %T ' . escapeshellarg($path)), ['ext2/ext3', 'xfs', 'btrfs']);
    for ($tries = 0, $parked = false; !$parked && $tries < 50; $tries++) {
        exec('dd iflag=nocache count=0 status=none if=' . escapeshellarg($path));
        $file = fopen($path, 'r');
        $outcome = phasync::run(function () use ($read, $disturb, $file, &$parked) {
            $reader = phasync::go(fn () => outcome(fn () => $read($file)));
            if ($parked = !$reader->isTerminated()) {
                $disturb($reader, $file);
            }
            return phasync::await($reader);
        });
    }
    $isRight = $parked ? str_starts_with($outcome, $expected) : !$canTell && $outcome === 'true';
    echo $name, $isRight ? '' : ($parked ? ": $outcome" : " never parked: $outcome"), "\n";
}

$whole = fn ($file) => stream_get_contents($file) === $data;
from_disk('file_get_contents', fn () => file_get_contents($path) === $data, fn () => null);
from_disk('fread', fn ($file) => fread($file, 7 << 20) === $data && feof($file), fn () => null);
from_disk('cancelled', $whole, fn ($reader) => phasync::cancel($reader), phasync\CancelledException::class);
from_disk('closed', $whole, fn ($reader, $file) => fclose($file), 'Error: stream_get_contents(): the stream or socket was closed');
from_disk('a write takes its turn', $whole, fn ($reader, $file) => @fwrite($file, 'x'));
?>
--EXPECT--
file_get_contents
fread
cancelled
closed
a write takes its turn
