--TEST--
The functions of ext-ldap park, and a cancelled connection fails and does not come back as a stranger's
--FILE--
<?php
require __DIR__ . '/../support/servers.php';

$folder = dirname($configuration = temporary_path());
file_put_contents($configuration, "database ldif\nsuffix o=test\nrootdn cn=admin,o=test\nrootpw secret\ndirectory $folder\n");
file_put_contents($configuration, "include /etc/ldap/schema/core.schema\n" . file_get_contents($configuration));
putenv('PHASYNC_LDAP_PORT=' . $port = explode(':', listen()[1])[1]);
$server = proc_open(['timeout', '120', '/usr/sbin/slapd', '-d', '0', '-f', $configuration, '-h', "ldap://127.0.0.1:$port"], [], $pipes);
register_shutdown_function(fn () => proc_terminate($server));
while (!@stream_socket_client("tcp://127.0.0.1:$port")) {
    proc_get_status($server)['running'] ? usleep(10_000) : exit('slapd has not started');
}
$connect = function (int $port) {
    ldap_set_option($link = ldap_connect("ldap://127.0.0.1:$port"), LDAP_OPT_PROTOCOL_VERSION, 3);
    ldap_bind($link, 'cn=admin,o=test', 'secret');
    return $link;
};
$root = fn ($link) => ldap_get_entries($link, ldap_read($link, '', '(objectClass=*)', ['namingContexts']))[0]['namingcontexts'][0];

compare('a whole session', fn () => [ldap_exop_whoami($link = $connect(relayed('LDAP'))), $root($link), ldap_bind($link, 'cn=admin,o=test', 'wrong')]);
compare('SASL, by name', function () {
    ldap_set_option($link = ldap_connect('ldap://localhost:' . relayed('LDAP')), LDAP_OPT_PROTOCOL_VERSION, 3);
    return [@ldap_sasl_bind($link), ldap_errno($link) !== -1];
});
phasync::run(function () {
    $closed = 'ldap://localhost:' . explode(':', listen()[1])[1];
    $lookups = array_map(fn () => phasync::go(fn () => @ldap_bind(ldap_connect($closed))), [1, 2]);
    echo 'two lookups at once: ', json_encode([array_map(fn ($it) => $it->isTerminated(), $lookups), array_map(phasync::await(...), $lookups)]), "\n";
});
$link = $connect($port);
$together = fn () => array_map(phasync::await(...), array_map(fn () => phasync::go($root, [$link]), range(1, 3)));
echo 'in turn: ', json_encode(phasync::run($together)), "\n";

[$relay, $address] = listen();
phasync::run(function () use ($relay, $address, $connect, $port, $root) {
    // It passes on the bind and its answer, and then nothing.
    $relaying = phasync::go(function () use ($relay, $port) {
        [$client, $upstream] = [stream_socket_accept($relay), stream_socket_client("tcp://127.0.0.1:$port")];
        fwrite($upstream, fread($client, 8192));
        fwrite($client, fread($upstream, 8192));
        stream_socket_accept($relay, 60);
        echo "BUT IT CONNECTED AGAIN\n";
    });
    $link = $connect(explode(':', $address)[1]);
    disturb('cancelled', fn () => $root($link), phasync::cancel(...));
    foreach ([1, 2, 3] as $_) {
        echo outcome(fn () => ldap_read($link, '', '(objectClass=*)')), "\n";
    }
    phasync::cancel($relaying);
}, timeout: 20);
?>
--EXPECT--
a whole session parks: ["dn:cn=admin,o=test","o=test",false] [ldap_bind(): Unable to bind to server: Invalid credentials]
SASL, by name parks: [false,true]
two lookups at once: [[false,false],[false,false]]
in turn: ["o=test","o=test","o=test"]
cancelled: phasync\CancelledException: The coroutine was cancelled
false [ldap_read(): Search: Can't contact LDAP server]
false [ldap_read(): Search: Can't contact LDAP server]
false [ldap_read(): Search: Can't contact LDAP server]
