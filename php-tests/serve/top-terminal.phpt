--TEST--
phasync top fits its terminal, shows the application's frame, quits on q, and leaves the terminal as it was
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$control = new_directory() . '/control';
$package = new_directory() . '/vendor';
mkdir($package);
file_put_contents("$package/client.php", '<?php function charge() { error_log("waits"); sleep(100); }');
$server = new Served("require '$package/client.php'; return fn() => charge();", '--control', $control, '--drain', '0.01');
foreach (range(1, 12) as $_) {
    $waiting[] = $server->ask('/pay');
    $server->program->expect('waits');
}

$terminal = <<<'PYTHON'
    import os, pty, re, signal, subprocess, sys, termios
    for columns, rows, key in [(80, 18, b'q'), (45, 18, b'\x03'), (300, 50, None)]:
        ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (rows, columns))
        mode = termios.tcgetattr(theirs)
        top = subprocess.Popen(sys.argv[1:], stdin=theirs, stdout=theirs)
        output = b''
        while not any(b'/pay' in screen for screen in output.split(b'\x1b[?7h')[:-1]):
            output += os.read(ours, 65536)
        screen = [screen for screen in output.split(b'\x1b[?7h') if b'/pay' in screen][0]
        os.write(ours, key) if key else top.send_signal(signal.SIGTERM)
        lines = re.sub(r'\x1b\[[?\d]*\w', '', screen.decode()).splitlines()
        print(f'{columns}x{rows}: fits', len(lines) < rows and max(map(len, lines)) <= columns,
            'exit', top.wait(60), 'restored', termios.tcgetattr(theirs) == mode)
        first = [at for at, line in enumerate(lines) if '/pay' in line][0]
        for line in [lines[1], *lines[first:first + 2], lines[-1]]:
            print(re.sub(' +', ' ', line.strip()))
    PYTHON;
say(output_of(['/usr/bin/python3', '-c', $terminal, PHP_BINARY, COMMAND, 'top', '--control', $control, '--interval', '0.1']));
?>
--EXPECTF--
80x18: fits True exit 0 restored True
PID WORKER CPU BLOCKED LAG REQ/S RUNNING QUEUED CONNS COROUTINES MEMORY
%d %f s GET /pay waiting for the end of a sleep
%s/app.php:1
and %d more lines
45x18: fits True exit 0 restored True
PID WORKER CPU BLOCKED LAG REQ/S RUN
%d %f s GET /pay waiting for the
…%s/app.php:1
and %d more lines
300x50: fits True exit 0 restored True
PID WORKER CPU BLOCKED LAG REQ/S RUNNING QUEUED CONNS COROUTINES MEMORY
%d %f s GET /pay waiting for the end of a sleep, in charge() at %s/app.php:1
%d %f s GET /pay waiting for the end of a sleep, in charge() at %s/app.php:1
%d %f s GET /pay waiting for the end of a sleep, in charge() at %s/app.php:1
