--TEST--
Settings as users type them
--FILE--
<?php
require __DIR__ . '/../support/setup.php';

const ROW = 'function row($name) {
    ob_start();
    (new ReflectionExtension("phasync"))->info();
    return preg_match("/^$name => (.*)/m", ob_get_clean(), $row) ? $row[1] : "no such row";
}';

function show(string $setting, string $code, array $values): void
{
    foreach ($values as $value) {
        [$output] = run_php(ROW . "echo $code;", '-d', 'display_startup_errors=1', '-d', "phasync.$setting=$value");
        echo "$setting=$value: ", preg_replace('/\s+/', ' ', trim($output)), "\n";
    }
}

show('preempt_interval', 'phasync\ext\preempt_interval()', ['0.005', '.5', '1e-3', '0', 'Off', '"off"', '', '20ms', '0,02', '-1', 'nan']);
show('stack_pool', 'strtok(row("Fiber stacks"), ",")', ['On', 'yes', '"TRUE"', 'Off', '0', 'none', 'maybe']);
show('disable_hooks', 'row("Hooks")', ['all', 'On', '"Files, DNS,curl"', 'sleep,slep']);

echo run_php(ROW . '
    var_dump(ini_set("phasync.preempt_interval", "0.1"), phasync\ext\preempt_interval());
    var_dump(ini_set("phasync.preempt_interval", "fast"), phasync\ext\preempt_interval());
    ini_restore("phasync.preempt_interval");
    var_dump(phasync\ext\preempt_interval(), ini_set("phasync.stack_pool", "0"));
')[0];
?>
--EXPECTF--
preempt_interval=0.005: 0.005
preempt_interval=.5: 0.5
preempt_interval=1e-3: 0.001
preempt_interval=0: 0
preempt_interval=Off: 0
preempt_interval="off": 0
preempt_interval=: 0
preempt_interval=20ms: %SWarning: phasync.preempt_interval must be a number of seconds, %s 0.02
preempt_interval=0,02: %SWarning: phasync.preempt_interval must be a number of seconds, %s 0.02
preempt_interval=-1: %SWarning: phasync.preempt_interval must be a number of seconds, %s 0.02
preempt_interval=nan: %SWarning: phasync.preempt_interval must be a number of seconds, %s 0.02
stack_pool=On: pooled
stack_pool=yes: pooled
stack_pool="TRUE": pooled
stack_pool=Off: not pooled (phasync.stack_pool is off)
stack_pool=0: not pooled (phasync.stack_pool is off)
stack_pool=none: not pooled (phasync.stack_pool is off)
stack_pool=maybe: %SWarning: phasync.stack_pool must be On or Off %s pooled
disable_hooks=all: none
disable_hooks=On: none
disable_hooks="Files, DNS,curl": sleep, sockets, select, processes, databases, computing
disable_hooks=sleep,slep: %SWarning: phasync.disable_hooks does not know "slep": %s sleep, sockets, select, dns, %s
string(4) "0.02"
float(0.1)

Warning: phasync.preempt_interval must be a number of seconds, %s
bool(false)
float(0.1)
float(0.02)
bool(false)
