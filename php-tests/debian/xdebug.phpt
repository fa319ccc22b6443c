--TEST--
Preemption, hooks and cancellation work beside Xdebug, in each of its modes
--FILE--
<?php
require __DIR__ . '/../support/setup.php';

$program = '
    function spin(&$stop) { while (!$stop) { md5("x"); } return "preempted"; }
    str_contains(ini_get("xdebug.mode"), "coverage") && xdebug_start_code_coverage();
    phasync::run(function () {
        [$near, $far] = socket_pair();
        $stop = false;
        $reader = phasync::go(fn() => fgets($near));
        $spinner = phasync::go(function () use (&$stop) { return phasync::scope(function () use (&$stop) { return spin($stop); }); });
        usleep(1000);
        $stop = true;
        fwrite($far, "hooked");
        fclose($far);
        echo phasync::await($spinner), " ", phasync::await($reader), " ";
    });
    try {
        phasync::run(function () { for (;;) { $sum = 1 + 1; } }, timeout: 0.01);
    } catch (phasync\TimeoutException) {
        echo extension_loaded("xdebug") ? "stopped" : "without Xdebug";
    }
';
$folder = sys_get_temp_dir() . '/phasync-xdebug-' . getmypid();
mkdir($folder);
foreach (['off', 'develop', 'coverage', 'debug', 'profile', 'trace'] as $mode) {
    $settings = [
        'zend_extension=xdebug',
        "xdebug.mode=$mode",
        "xdebug.output_dir=$folder",
        'xdebug.start_with_request=' . ($mode === 'debug' ? 'no' : 'yes'),
        'opcache.jit=disable',
        'max_execution_time=20',
    ];
    [$output, $status] = run_php($program, ...array_merge(...array_map(fn($setting) => ['-d', $setting], $settings)));
    echo "$mode: $output, $status\n";
}
array_map(unlink(...), glob("$folder/*"));
rmdir($folder);
?>
--EXPECT--
off: preempted hooked stopped, 0
develop: preempted hooked stopped, 0
coverage: preempted hooked stopped, 0
debug: preempted hooked stopped, 0
profile: preempted hooked stopped, 0
trace: preempted hooked stopped, 0
