--TEST--
A blocking call parks only where a switch is safe, and blocks elsewhere
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

function nap(): int
{
    usleep(1000);
    return 0;
}

#[phasync\Uninterruptible]
function uninterruptible(): void
{
    nap();
}

function script(): string
{
    file_put_contents($path = temporary_path(), '<?php nap();');
    return $path;
}

class Wrapper
{
    public $context;

    public function stream_open(): bool
    {
        return nap() !== 0;
    }
}
stream_wrapper_register('napping', Wrapper::class);

$places = [
    'a function' => fn () => nap(),
    'a generator' => fn () => iterator_to_array((fn () => yield nap())()),
    'array_map' => fn () => array_map(nap(...), [1]),
    'call_user_func' => fn () => call_user_func('usleep', 1000),
    'a callback with four arguments' => fn () => array_map(fn ($a, $b, $c, $d) => nap(), [1], [2], [3], [4]),
    'a stream wrapper' => fn () => @fopen('napping://', 'r'),
    '#[Uninterruptible]' => uninterruptible(...),
    'code that include runs' => fn () => include script(),
    'require_once' => fn () => require_once script(),
    'an autoloader' => function () {
        spl_autoload_register('nap');
        class_exists('Missing');
        spl_autoload_unregister('nap');
    },
    'an error handler' => function () {
        set_error_handler(fn () => nap());
        trigger_error('x');
        restore_error_handler();
    },
    'an error handler under call_user_func_array' => function () {
        set_error_handler(fn () => nap());
        $call = 'call_user_func_array';
        $call(function (&$reference) {}, [1]);
        restore_error_handler();
    },
    '__get' => fn () => (new class { function __get($name) { return nap(); } })->x,
    'usort' => function () {
        $list = [1, 2];
        usort($list, nap(...));
    },
    'preg_replace_callback' => fn () => preg_replace_callback('/a/', nap(...), 'a'),
    'its own output buffer' => fn () => [ob_start(), nap(), ob_end_clean()],
    'a Fiber of its own' => fn () => (new Fiber(nap(...)))->start(),
    'a read in a Fiber of its own' => fn () => (new Fiber(fn () => exec('sleep 0.01')))->start(),
    'opening an included file' => fn () => @include 'napping://',
    'opening one for include_once' => fn () => @include_once 'napping://',
];
foreach ($places as $name => $place) {
    echo $name, ': ', phasync::run(fn () => parks($place)) ? 'parks' : 'blocks', "\n";
}

$destructor = fn () => (bool) new class { function __destruct() { nap(); } };
var_dump(phasync::run(fn () => parks($destructor)));
$order = [];
phasync::run(function () use (&$order) {
    flock($held = fopen($path = temporary_path(), 'c'), LOCK_EX);
    phasync::go(function () use ($path, &$order) {
        try {
            $saver = fn () => [new class ($path) { function __construct(public $path) {} function __destruct() { file_put_contents($this->path, 'saved', LOCK_EX); } }, throw new Exception('kept')];
            $saver();
        } catch (Exception $error) {
            $order[] = $error->getMessage() . ' and ' . file_get_contents($path);
        }
    });
    phasync::yield();
    $order[] = 'unlocked';
    fclose($held);
});
echo 'a destructor that needs a lock: ', implode(', ', $order), "\n";

[$server, $address] = listen();
$connects = [
    'pfsockopen' => fn () => pfsockopen('localhost', explode(':', $address)[1]),
    'STREAM_CLIENT_PERSISTENT' => fn () => stream_socket_client(str_replace('127.0.0.1', 'localhost', $address), flags: STREAM_CLIENT_CONNECT | STREAM_CLIENT_PERSISTENT),
];
foreach ($connects as $name => $connect) {
    echo $name, ': ', phasync::run(fn () => parks($connect)) ? 'parks' : 'blocks', "\n";
}
?>
--EXPECT--
a function: parks
a generator: parks
array_map: parks
call_user_func: parks
a callback with four arguments: parks
a stream wrapper: parks
#[Uninterruptible]: parks
code that include runs: parks
require_once: parks
an autoloader: parks
an error handler: parks
an error handler under call_user_func_array: parks
__get: parks
usort: parks
preg_replace_callback: parks
its own output buffer: parks
a Fiber of its own: blocks
a read in a Fiber of its own: blocks
opening an included file: parks
opening one for include_once: blocks
bool(true)
a destructor that needs a lock: unlocked, kept and saved
pfsockopen: parks
STREAM_CLIENT_PERSISTENT: parks
