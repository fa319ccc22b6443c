--TEST--
The demo runs, with fewer connections
--FILE--
<?php
require __DIR__ . '/../support/Program.php';

$demo = new Program(Program::command(__DIR__ . '/../../examples/demo.php', '200', '200'));
echo $demo->finish(), "\n", $demo->said;
?>
--EXPECTF--
0
200 connections to one process. One asks it to spin for 200 ms, and others say hello meanwhile.

%wanswered  requests  median wait longest wait
with preemption%w200 of 200%w%d%w%f ms%w%f ms
without preemption%w200 of 200%w%d%w%f ms%w%f ms
