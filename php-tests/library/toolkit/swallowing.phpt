--TEST--
A coroutine that keeps catching its cancellation is slowed, and reported once with the place
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

ini_set('error_log', $log = tempnam(sys_get_temp_dir(), 'phasync'));
function swallow(Closure $wait, int $times): void
{
    array_map(function () use ($wait) {
        try {
            $wait();
        } catch (RuntimeException) {
        }
    }, range(1, $times));
}
function turns_beside(Closure $fn): int
{
    $stubborn = phasync::go(fn() => phasync::scope($fn, 'stubborn'));
    phasync::cancel($stubborn);
    for ($turns = 0; !$stubborn->isTerminated(); $turns++) {
        phasync::yield();
    }
    return $turns;
}
phasync::run(function () {
    phasync::channel($read, $write, 1);
    turns_beside(fn() => swallow(fn() => phasync::sleep(1), 100));
    echo 'after a clean-up: ', filesize($GLOBALS['log']), "\n";
    foreach ([1, 2] as $_) {
        $start = hrtime(true);
        $turns = turns_beside(fn() => swallow(fn() => $read->read(), 109));
        echo json_encode(['others ran' => $turns >= 8, 'slowed' => hrtime(true) - $start >= 16e6]), "\n";
    }
});
echo file_get_contents($log);
unlink($log);
show_leftovers();
?>
--EXPECTF--
after a clean-up: 0
{"others ran":true,"slowed":true}
{"others ran":true,"slowed":true}
[%s] phasync: a cancelled coroutine keeps catching phasync\CancelledException at %sswallowing.php:29, in scope "stubborn". It is slowed down. Let that exception pass: it is a RuntimeException
loop empty
