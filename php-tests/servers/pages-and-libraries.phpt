--TEST--
Pages that overlap wait for each other's locks in dba and odbc, and have their own resources and settings of snmp, imap and ldap
--ENV--
MIBS=:
SNMP_PERSISTENT_DIR=/dev/null/none
--FILE--
<?php
require __DIR__ . '/../support/servers.php';
require __DIR__ . '/../support/pages.php';

$root = site([
    // Each request waits until the other has come as far.
    'meet.inc' => '<?php function meet($step) { $name = __DIR__ . "/met.$_GET[round].$step"; touch("$name.$_GET[u]"); while (count(glob("$name.*")) < 2) usleep(1000); }
        function connect() { return ("odbc_" . $_GET["how"])("Driver=psqlodbcw.so;Servername=127.0.0.1;Port=' . port_of('PGSQL') . ';Database=postgres;UID=test", "test", ""); }
        function one($db, $sql) { return current(odbc_fetch_array(odbc_exec($db, $sql))); }',
    'dba.php' => 'require "meet.inc"; $open = fn () => ("dba_" . $_GET["how"])(__DIR__ . "/$_GET[round].db", "c", "flatfile");
        $db = $_GET["u"] === "ann" ? $open() : null;
        meet(1); echo count(dba_list()), " open, "; meet(2);
        $db ??= $open();
        $seen = (string) dba_fetch("names", $db); usleep(30000); dba_replace("names", $seen .= $_GET["u"], $db); echo $seen;',
    'odbc.php' => 'require "meet.inc"; $db = connect(); $lock = "pg_advisory_xact_lock(" . crc32(__DIR__) . ")";
        odbc_autocommit($db, false);
        one($db, "SELECT set_config(\'app.user\', \'$_GET[u]\', true)" . ($_GET["u"] === "ann" ? ", $lock" : ""));
        meet(1);
        // Bob waits in the database, and Ann goes on only once he does.
        while ($_GET["u"] === "ann" && !one($db, "SELECT count(*) FROM pg_locks WHERE NOT granted AND objid = " . crc32(__DIR__))) usleep(1000);
        echo one($db, "SELECT current_setting(\'app.user\'), $lock"); odbc_commit($db);
        meet(2); $_GET["u"] === "ann" && odbc_close_all(); meet(3);
        try { echo " ", one($db, "SELECT 1"); } catch (TypeError) { echo "closed"; }',
    'settings.php' => 'require "meet.inc"; $isAnn = $_GET["u"] === "ann";
        snmp_set_quick_print($isAnn); snmp_set_valueretrieval($isAnn ? SNMP_VALUE_PLAIN : SNMP_VALUE_LIBRARY);
        imap_timeout(IMAP_READTIMEOUT, $isAnn ? 5 : 6); imap_timeout(IMAP_OPENTIMEOUT, $isAnn ? 7 : 8);
        ldap_set_option(null, LDAP_OPT_SIZELIMIT, $isAnn ? 9 : 10);
        meet(1); ldap_get_option(ldap_connect("ldap://127.0.0.1:1"), LDAP_OPT_SIZELIMIT, $limit); echo $limit, json_encode([snmp_get_quick_print(), snmp_get_valueretrieval(), imap_timeout(IMAP_READTIMEOUT), imap_timeout(IMAP_OPENTIMEOUT)]);',
    'resources.php' => 'require "meet.inc"; fwrite($own = fopen("php://memory", "w+"), $_GET["u"]); meet(1);
        foreach (get_resources("stream") as $stream) { if (stream_get_meta_data($stream)["stream_type"] === "MEMORY") echo stream_get_contents($stream, offset: 0); }
        meet(2);',
]);
$server = Served::with(['extension=dba', 'extension=odbc', 'extension=snmp', 'extension=imap'], $root);
$cases = [['dba', 'open'], ['dba', 'popen'], ['odbc', 'connect'], ['odbc', 'pconnect'], ['settings', 'read'], ['resources', 'list']];
foreach ($cases as $round => [$page, $how]) {
    $replies = fetch_all($server->url, array_map(fn ($user) => "/$page.php?round=$round&how=$how&u=$user", ['ann', 'bob']));
    echo "{$page}_$how: ", implode(' | ', array_column($replies, 2)), "\n";
}
echo preg_replace('/.*pages run as root.*\n/', '', $server->stop());
?>
--EXPECT--
dba_open: 1 open, ann | 0 open, annbob
dba_popen: 1 open, ann | 0 open, annbob
odbc_connect: ann closed | bob 1
odbc_pconnect: ann closed | bob 1
settings_read: 9[true,1,5,7] | 10[false,0,6,8]
resources_list: ann | bob
