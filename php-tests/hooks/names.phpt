--TEST--
Name lookups run on a thread, with the native results
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

// A label of over 63 bytes cannot be put in a query, so no name server is asked.
$malformed = str_repeat('x', 64);
$lookups = [
    'gethostbyname' => fn () => gethostbyname('localhost'),
    'gethostbynamel' => fn () => in_array('127.0.0.1', gethostbynamel('localhost')),
    'gethostbyaddr' => fn () => gethostbyaddr('127.0.0.1') !== '127.0.0.1',
    'socket_addrinfo_lookup' => fn () => socket_addrinfo_explain(socket_addrinfo_lookup('localhost', '80', ['ai_family' => AF_INET])[0])['ai_addr'],
    'gethostbyname, failing' => fn () => gethostbyname($malformed) === $malformed,
    'gethostbynamel, failing' => fn () => gethostbynamel($malformed),
    'fsockopen, failing' => fn () => [@fsockopen($malformed, 80, $code, $reason), str_contains($reason, 'getaddrinfo')],
    'checkdnsrr' => fn () => checkdnsrr($malformed, 'A'),
    'dns_get_record' => fn () => dns_get_record($malformed, DNS_A),
    'getmxrr' => fn () => [getmxrr($malformed, $hosts), $hosts],
    'an address' => fn () => gethostbyname('127.0.0.1'),
];
foreach ($lookups as $name => $lookup) {
    compare($name, function () use ($lookup) {
        meanwhile();
        return $lookup();
    });
}

phasync::run(function () {
    $lookups = array_map(fn () => phasync::go(fn () => gethostbyname('localhost')), range(1, 300));
    echo 'more than there are threads: ', json_encode(array_count_values(array_map(phasync::await(...), $lookups))), "\n";
});
foreach (['gethostbyname', 'gethostbyaddr', 'socket_addrinfo_lookup', 'dns_get_record'] as $name) {
    disturb("cancelled $name", $lookups[$name], phasync::cancel(...));
}

$lists = ['getmxrr' => fn (&$list) => getmxrr($malformed, $list), 'dns_get_record' => fn (&$list) => @dns_get_record($malformed, DNS_A, $list)];
foreach ($lists as $name => $lookup) {
    disturb("the array of $name is replaced", function () use ($lookup, &$list) {
        $lookup($list);
        return $list;
    }, function () use (&$list) {
        $list = 1.5;
    });
}
?>
--EXPECT--
gethostbyname parks: "127.0.0.1"
gethostbynamel parks: true
gethostbyaddr parks: true
socket_addrinfo_lookup parks: {"sin_port":80,"sin_addr":"127.0.0.1"}
gethostbyname, failing parks: true
gethostbynamel, failing parks: false
fsockopen, failing parks: [false,true]
checkdnsrr parks: false
dns_get_record parks: false [dns_get_record(): An unexpected server failure occurred.]
getmxrr parks: [false,[]]
an address does not park: "127.0.0.1"
more than there are threads: {"127.0.0.1":300}
cancelled gethostbyname: phasync\CancelledException: The coroutine was cancelled
cancelled gethostbyaddr: phasync\CancelledException: The coroutine was cancelled
cancelled socket_addrinfo_lookup: phasync\CancelledException: The coroutine was cancelled
cancelled dns_get_record: phasync\CancelledException: The coroutine was cancelled
the array of getmxrr is replaced: []
the array of dns_get_record is replaced: []
