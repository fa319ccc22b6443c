--TEST--
The functions of ext-ftp park, and a cancelled one leaves no reply to the next
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

/** As much of a server as a passive download takes. The file "slow" never ends. */
function serve_ftp($server): void
{
    fwrite($client = stream_socket_accept($server), "220 Hello\r\n");
    [$passive, $address] = listen();
    $port = (int) explode(':', $address)[1];
    while (($line = fgets($client)) !== false) {
        if (str_starts_with($line, 'RETR')) {
            fwrite($client, "150 Here\r\n");
            fwrite($data = stream_socket_accept($passive), str_repeat('x', 300_000));
            str_contains($line, 'slow') && fread($data, 1);
            fclose($data);
        }
        @fwrite($client, match (strtok($line, " \r")) {
            'USER' => '230 Welcome',
            'PASV' => sprintf('227 (127,0,0,1,%d,%d)', $port >> 8, $port & 255),
            'RETR' => '226 Done',
            'PWD' => '257 "/home"',
            'SIZE' => '213 300000',
            'QUIT' => '221 Bye',
            default => '200 Fine',
        } . "\r\n");
    }
}

function log_in(string $address): FTP\Connection
{
    ftp_login($ftp = ftp_connect(...explode(':', $address)), 'test', '');
    ftp_pasv($ftp, true);
    return $ftp;
}

compare('a whole session', function () {
    [$server, $address] = listen();
    meanwhile(fn () => serve_ftp($server));
    return [ftp_pwd($ftp = log_in($address)), ftp_fget($ftp, $file = tmpfile(), 'file'), ftell($file), ftp_close($ftp)];
});
phasync::run(function () {
    [$server, $address] = listen();
    phasync::go(serve_ftp(...), [$server]);
    [$ftp, $file] = [log_in($address), tmpfile()];
    $sizes = array_map(fn () => phasync::go(fn () => ftp_size($ftp, 'file')), range(1, 3));
    echo 'in turn: ', json_encode(array_map(phasync::await(...), $sizes)), "\n";
    disturb('cancelled', fn () => ftp_fget($ftp, $file, 'slow'), function ($caller) use ($file) {
        while (fstat($file)['size'] < 300_000) {
            usleep(1000);
        }
        phasync::cancel($caller);
    });
    echo 'the next command: ', json_encode(@ftp_chdir($ftp, '/')), ' ', ftp_size($ftp, 'file'), "\n";
});
?>
--EXPECT--
a whole session parks: ["/home",true,300000,true]
in turn: [300000,300000,300000]
cancelled: phasync\CancelledException: The coroutine was cancelled
the next command: false -1
