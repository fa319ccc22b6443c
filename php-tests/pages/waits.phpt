--TEST--
Pages that wait for each other in one worker all end: by a session, a semaphore or SOAP
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

$count = '$n = $_SESSION["n"] ?? 0; usleep(20_000); echo $_SESSION["n"] = $n + 1;';
$root = site([
    'handler.php' => 'session_set_save_handler(new class extends SessionHandler {}); session_start();' . $count,
    'auto.php' => $count,
    'semaphore.php' => '$lock = sem_get(ftok(__FILE__, "a")); sem_acquire($lock);
        $n = (int) @file_get_contents("n"); usleep(20_000); file_put_contents("n", ++$n); echo $n;',
    'client.php' => '$url = "http://127.0.0.1:{$_SERVER["SERVER_PORT"]}/server.php";
        $client = new SoapClient("$url?wsdl", ["cache_wsdl" => WSDL_CACHE_NONE, "login" => $_GET["as"], "password" => ""]);
        echo $client->greet($_GET["as"]);',
    'server.php' => 'function greet($name) { usleep(20_000); return "$name as {$_SERVER["PHP_AUTH_USER"]}"; }
        $url = "http://127.0.0.1:{$_SERVER["SERVER_PORT"]}/server.php";
        if (isset($_GET["wsdl"])) { usleep(20_000); exit(strtr(file_get_contents("greet.wsdl"), ["URL" => $url])); }
        $server = new SoapServer("$url?wsdl", ["cache_wsdl" => WSDL_CACHE_NONE]); $server->addFunction("greet"); $server->handle();',
    'greet.wsdl' => '<definitions targetNamespace="urn:a" xmlns:a="urn:a" xmlns="http://schemas.xmlsoap.org/wsdl/"
            xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/" xmlns:xsd="http://www.w3.org/2001/XMLSchema">
        <message name="text"><part name="text" type="xsd:string"/></message>
        <portType name="type"><operation name="greet"><input message="a:text"/><output message="a:text"/></operation></portType>
        <binding name="binding" type="a:type"><soap:binding style="rpc" transport="http://schemas.xmlsoap.org/soap/http"/>
            <operation name="greet"><input><soap:body use="literal"/></input><output><soap:body use="literal"/></output></operation></binding>
        <service name="service"><port name="port" binding="a:binding"><soap:address location="URL"/></port></service></definitions>',
]);

function together(Served $server, string ...$targets): void
{
    $replies = fetch_all($server->url, array_map(fn($target) => [$target, with_cookies(['PHPSESSID' => md5($server->directory)])], $targets));
    $bodies = array_column($replies, 2);
    sort($bodies);
    echo $targets[0], ': ', implode(', ', $bodies), "\n";
}

$server = new Served($root);
together($server, ...array_fill(0, 3, '/handler.php'));
together($server, ...array_fill(0, 3, '/semaphore.php'));
sem_remove(sem_get(ftok("$root/semaphore.php", 'a')));
together($server, '/client.php?as=ann', '/client.php?as=bob', '/client.php?as=cy');

// What the module sets for its fetch stays its own.
echo run_php(<<<PHP
    [\$listener, \$address] = listen();
    phasync::run(function () use (\$listener, \$address) {
        \$loading = phasync::go(fn() => new SoapClient("http://\$address/", ['login' => 'ann', 'password' => 'secret']));
        \$peer = stream_socket_accept(\$listener);
        echo 'URLs are allowed: ', json_encode(@fopen('data:,a', 'r') !== false), "\\n";
        phasync::cancel(\$loading);
        show_error(fn() => phasync::await(\$loading));
    });
    PHP, '-d', 'allow_url_fopen=0')[0];
echo run_php(<<<PHP
    [\$listener, \$address] = listen();
    phasync::run(function () use (\$listener, \$address) {
        \$calls = [fn() => new SoapClient("http://\$address/", ['login' => 'ann', 'password' => 'secret']), fn() => simplexml_load_file("http://\$address/")];
        foreach (\$calls as \$call) {
            \$parked[] = phasync::go(\$call);
            \$head = stream_get_line(\$peers[] = stream_socket_accept(\$listener), 4096, "\\r\\n\\r\\n");
            echo 'has credentials: ', json_encode(str_contains(\$head, 'Authorization')), "\\n";
        }
        array_map(phasync::cancel(...), \$parked);
    });
    \$client = new SoapClient('{$server->url}/server.php?wsdl', ['cache_wsdl' => WSDL_CACHE_NONE, 'login' => 'one']);
    echo implode(', ', phasync::run(fn() => phasync::all([fn() => \$client->greet('a'), fn() => \$client->greet('b')]))), "\\n";
    PHP)[0];
echo $server->stop();

putenv('PHASYNC_TEST_SETTINGS=' . getenv('PHASYNC_TEST_SETTINGS') . " -d session.auto_start=1 -d session.save_path=$root");
$server = new Served($root);
together($server, ...array_fill(0, 3, '/auto.php'));
echo $server->stop();
?>
--EXPECT--
/handler.php: 1, 2, 3
/semaphore.php: 1, 2, 3
/client.php?as=ann: ann as ann, bob as bob, cy as cy
URLs are allowed: false
phasync\CancelledException: The coroutine was cancelled
has credentials: true
has credentials: false
a as one, b as one
/auto.php: 1, 2, 3
