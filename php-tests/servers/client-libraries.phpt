--TEST--
The waits of imap, snmp, readline, and PDO for ODBC and for SQL Server park
--EXTENSIONS--
imap
snmp
pdo_odbc
pdo_dblib
--ENV--
MIBS=:
SNMP_PERSISTENT_DIR=/dev/null/none
--FILE--
<?php
require __DIR__ . '/../support/servers.php';

$all = fn (Closure $fn, array $items) => phasync::all(array_map(fn ($item) => fn () => $fn($item), $items));

/** A mailbox with as many messages as the password has letters. It never answers a SEARCH. */
function imap_session(mixed $client): void
{
    fwrite($client, "* OK [CAPABILITY IMAP4rev1] ready\r\n");
    for ($count = 0; ($line = fgets($client)) !== false;) {
        [$tag, $command, , $password] = explode(' ', trim($line)) + [2 => '', ''];
        $count = $command === 'LOGIN' ? strlen($password) : $count;
        $data = ['CAPABILITY' => "* CAPABILITY IMAP4rev1\r\n", 'SELECT' => "* $count EXISTS\r\n"][$command] ?? '';
        $command === 'SEARCH' || fwrite($client, "$data$tag OK done\r\n");
    }
}

function serve(mixed $listener, Closure $session): never
{
    while (true) {
        phasync::go($session, [stream_socket_accept($listener, 60)]);
    }
}

$login = fn (string $address, string $password, string $flags = '/notls') => imap_open("{{$address}$flags/norsh}INBOX", 'user', $password);
$count = function (IMAP\Connection $mailbox) {
    return [imap_num_msg($mailbox), imap_close($mailbox)][0];
};
compare('imap', function () use ($login, $count) {
    [$listener, $address] = listen();
    meanwhile(fn () => imap_session(stream_socket_accept($listener)));
    return $count($login($address, 'abc'));
});
compare('imap with TLS', function () use ($login, $count) {
    [$listener, $address] = listen_tls(['local_cert' => certificate('localhost')]);
    meanwhile(fn () => imap_session(stream_socket_accept($listener)));
    return $count($login($address, 'abc', '/ssl/novalidate-cert'));
});
phasync::run(function () use ($all, $login, $count) {
    [$listener, $address] = listen();
    $server = phasync::go(fn () => phasync::scope(fn () => serve($listener, imap_session(...))));
    echo 'imap, in line: ', json_encode($all(fn ($password) => $count($login($address, $password)), ['a', 'bb', 'ccc'])), "\n";
    imap_close($closed = $login($address, 'a'));
    $opening = phasync::go($login, [$address, 'abcd']);
    $closed = null;
    echo 'imap, while another connection is freed: ', $count(phasync::await($opening)), "\n";
    $mailbox = $login($address, 'a');
    $search = phasync::go(fn () => print('imap, cancelled: ' . outcome(fn () => imap_search($mailbox, 'ALL')) . "\n"));
    $next = phasync::go(fn () => $count($login($address, 'ab')));
    phasync::cancel($search);
    $next = phasync::await($next);
    echo 'then: ', json_encode([$next, imap_ping($mailbox)]), "\n";
    imap_errors();
    phasync::cancel($server);
}, timeout: 60);

/** Answers each request with its own variable, whose value is the number 7. */
function snmp_agent(mixed $socket): never
{
    while (true) {
        $request = stream_socket_recvfrom($socket, 1500, 0, $peer);
        // The value is last, and a null. Each length that encloses it grows by one.
        $reply = substr($request, 0, -2) . "\x02\x01\x07";
        $pdu = strpos($request, "public") + 6;
        $list = $pdu + 4 + ord($request[$pdu + 3]) + 6;
        foreach ([0, $pdu, $list, $list + 2] as $at) {
            $reply[$at + 1] = chr(ord($reply[$at + 1]) + 1);
        }
        $reply[$pdu] = "\xa2";
        stream_socket_sendto($socket, $reply, 0, $peer);
    }
}

$agent = fn () => [$socket = stream_socket_server('udp://127.0.0.1:0', flags: STREAM_SERVER_BIND), stream_socket_get_name($socket, false)];
compare('snmp', function () use ($agent) {
    [$socket, $address] = $agent();
    meanwhile(fn () => snmp_agent($socket));
    return snmp2_get($address, 'public', '.1.3.6.1', 60_000_000, 0);
});
compare('snmp, unanswered', function () use ($agent) {
    [$socket, $address] = $agent();
    meanwhile();
    return snmp2_get($address, 'public', '.1.3.6.1', 200_000, 0);
});
phasync::run(function () use ($all, $agent) {
    [$socket, $address] = $agent();
    $other = new SNMP(SNMP::VERSION_2C, $address, 'public');
    disturb('snmp, cancelled', fn () => snmp2_get($address, 'public', '.1.3.6.1', 60_000_000), phasync::cancel(...));
    $get = function (?bool $isQuick) use ($address, &$other) {
        if ($isQuick === null) {
            return $other = null;
        }
        $session = new SNMP(SNMP::VERSION_2C, $address, 'public', 60_000_000);
        $session->quick_print = $isQuick;
        return $session->get('.1.3.6.1');
    };
    $server = phasync::go(snmp_agent(...), [$socket]);
    echo 'snmp, each with its settings: ', json_encode($all($get, [true, null, false, true])), "\n";
    phasync::cancel($server);
}, timeout: 60);

$program = 'require "' . __DIR__ . '/../../php/autoload.php"; phasync::run(function () { $line = phasync::go(fn () => readline()); echo "waiting\n"; echo phasync::await($line), "\n"; });';
$reader = proc_open(php_command('-r', $program), [['pipe', 'r'], ['pipe', 'w']], $pipes);
echo 'readline: ', trim(fgets($pipes[1])), ', ';
fwrite($pipes[0], "a line\n");
echo stream_get_contents($pipes[1]);

$odbc = fn (int $port) => new PDO("odbc:Driver=psqlodbcw.so;Servername=127.0.0.1;Port=$port;Database=postgres;UID=test");
// The statement is kept, since freeing it would block on the relay.
compare('odbc', fn () => ($GLOBALS['kept'][] = $odbc(relayed('PGSQL'))->query('SELECT 1 + 1'))->fetchColumn());
phasync::run(function () use ($odbc) {
    [$condition, $open] = gate('pgsql');
    $held = phasync::go(fn () => $odbc(port_of('PGSQL'))->query("SELECT 1 WHERE $condition")->fetchColumn());
    echo 'odbc, two at once: ', $odbc(port_of('PGSQL'))->query('SELECT 2')->fetchColumn();
    $open();
    echo ' ', phasync::await($held), "\n";
    $db = $odbc(port_of('PGSQL'));
    disturb('odbc, cancelled', fn () => $db->query('SELECT pg_sleep(5)'), phasync::cancel(...));
    echo 'then: ', strstr(outcome(fn () => $db->query('SELECT 1')->fetchColumn()), ':', true), "\n";
}, timeout: 60);

// One that parked under unixODBC's one lock would leave the other blocked on that for ever.
file_put_contents(($folder = dirname(temporary_path())) . '/odbcinst.ini', "[ODBC]\nThreading = 3\n");
putenv("ODBCSYSINI=$folder");
$program = '$query = fn () => (new PDO("odbc:Driver=psqlodbcw.so;Servername=127.0.0.1;Database=postgres;UID=test;Port=' . port_of('PGSQL') . '"))
    ->query("SELECT 1, pg_sleep(0.02)")->fetchColumn();
    echo implode(" ", phasync::run(fn () => phasync::all([$query, $query])));';
echo 'odbc with one lock: ', run_php($program, '-d', 'extension=pdo_odbc')[0], "\n";
putenv('ODBCSYSINI');

// PHP frees this PDO before its statement, which has the lower number. Only valgrind sees each time what follows from that.
$program = '$first = new stdClass(); $db = new PDO("odbc:Driver=psqlodbcw.so;Servername=127.0.0.1;Database=postgres;UID=test;Port=' . port_of('PGSQL') . '");
    unset($first); $kept = [$db->query("SELECT 1")]; echo json_encode(spl_object_id($kept[0]) < spl_object_id($db)); unset($db);';
preg_match('/extension=\S+/', getenv('PHASYNC_TEST_SETTINGS'), $ours);
$valgrind = ['valgrind', '-q', '--undef-value-errors=no', PHP_BINARY, '-n', '-dextension=pdo', '-dextension=pdo_odbc', "-d$ours[0]", '-r', $program];
echo 'odbc, a statement that outlives its connection: ', shell_exec(implode(' ', array_map(escapeshellarg(...), $valgrind)) . ' 2>&1'), "\n";

/** A server of TDS 7.0, on which each statement changes 5 rows. It never answers one that has WAITFOR, and takes 4 s for SLOW. */
function tds_session(mixed $client): void
{
    while (strlen($head = (string) @stream_get_contents($client, 8)) === 8) {
        $request = stream_get_contents($client, unpack('n', $head, 2)[1] - 8);
        $reply = ($head[0] === "\x10" ? "\xad\x0a\0\x01\x07\0\0\0\0\x07\0\0\0" : '') . "\xfd\x10\0\0\0\x05\0\0\0";
        str_contains($request, "S\0L\0O\0W\0") && sleep(4);
        str_contains($request, "W\0A\0I\0T\0") || @fwrite($client, pack('CCnnCC', 4, 1, 8 + strlen($reply), 51, 1, 0) . $reply);
    }
}

$drivers = [
    'dblib' => fn (string $address) => new PDO("dblib:host=$address;version=7.0", 'user', 'secret'),
    'odbc with FreeTDS' => fn (string $address) => new PDO('odbc:Driver=libtdsodbc.so;TDS_Version=7.0;UID=user;PWD=secret;Server=' . str_replace(':', ';Port=', $address)),
];
foreach ($drivers as $name => $connect) {
    compare($name, function () use ($connect) {
        [$listener, $address] = listen();
        meanwhile(fn () => tds_session(stream_socket_accept($listener)));
        return ($GLOBALS['kept'][] = $connect($address))->exec('DELETE FROM a');
    });
    phasync::run(function () use ($name, $connect) {
        [$listener, $address] = listen();
        $server = phasync::go(fn () => phasync::scope(fn () => serve($listener, tds_session(...))));
        [$first, $second] = [$connect($address), $connect($address)];
        disturb("$name, cancelled", fn () => $first->exec('WAITFOR'), function (Fiber $waiting) use ($second) {
            echo 'beside it: ', $second->exec('DELETE FROM a'), "\n";
            phasync::cancel($waiting);
        });
        phasync::cancel($server);
    }, timeout: 60);
}

// The second page's timeout of a second must not cut short the query that the first makes after it.
require_once __DIR__ . '/../support/pages.php';
$root = site(['index.php' => '$db = new PDO("dblib:host={$_GET["at"]};version=7.0", "user", "secret", [PDO::ATTR_TIMEOUT => (int) $_GET["seconds"]]);
    touch($_GET["seconds"]); while (!file_exists("1")) { usleep(2000); }
    try { echo $db->exec("SLOW"); } catch (PDOException) { echo "timed out"; }']);
$server = Served::with(['extension=pdo_dblib'], $root);
phasync::run(function () use ($server, $root) {
    [$listener, $address] = listen();
    $database = phasync::go(fn () => phasync::scope(fn () => serve($listener, tds_session(...))));
    $patient = phasync::go(fetch(...), [$server->url, "/?at=$address&seconds=50"]);
    wait_until(fn () => file_exists("$root/50"));
    $hasty = fetch($server->url, "/?at=$address&seconds=1");
    echo 'dblib, each page with its timeout: ', phasync::await($patient)[2], ', ', $hasty[2], "\n";
    phasync::cancel($database);
}, timeout: 60);
echo $server->stop();
?>
--EXPECT--
imap parks: 3
imap with TLS parks: 3
imap, in line: [1,2,3]
imap, while another connection is freed: 4
imap, cancelled: phasync\CancelledException: The coroutine was cancelled
then: [2,false]
snmp parks: "INTEGER: 7"
snmp, unanswered parks: false [snmp2_get(): No response from 127.0.0.1:N]
snmp, cancelled: phasync\CancelledException: The coroutine was cancelled
snmp, each with its settings: ["7",null,"INTEGER: 7","7"]
readline: waiting, a line
odbc parks: "2"
odbc, two at once: 2 1
odbc, cancelled: phasync\CancelledException: The coroutine was cancelled
then: PDOException
odbc with one lock: 1 1
odbc, a statement that outlives its connection: true
dblib parks: 5
beside it: 5
dblib, cancelled: phasync\CancelledException: The coroutine was cancelled
odbc with FreeTDS parks: 5
beside it: 5
odbc with FreeTDS, cancelled: phasync\CancelledException: The coroutine was cancelled
dblib, each page with its timeout: 5, timed out
