--TEST--
Long computations run on a thread, and give PHP's own results
--FILE--
<?php
require __DIR__ . '/../support/hooks.php';

function both(string $name, Closure $compute): void
{
    compare($name, function () use ($compute) {
        meanwhile();
        return $compute();
    });
}

$hash = password_hash('pässword', PASSWORD_BCRYPT, ['cost' => 7]);
both('password_verify', fn() => [password_verify('pässword', $hash), password_verify('password', $hash)]);
both('a hash that is cut short', fn() => password_verify('pässword', substr($hash, 0, 59)));
both('a cheap hash', fn() => password_verify('a', '$2y$04$' . str_repeat('a', 53)));
both('a null byte', fn() => password_hash("a\0b", PASSWORD_BCRYPT));
both('a bad cost', fn() => password_hash('a', PASSWORD_BCRYPT, ['cost' => 32]));
both('the default cost', fn() => password_needs_rehash(password_hash('a', PASSWORD_DEFAULT), PASSWORD_DEFAULT));
[$first, $second] = phasync::run(fn() => array_map(fn($cost) => password_hash('é', null, ['cost' => $cost]), [6, '6']));
var_dump($first !== $second, password_verify('é', $first), password_verify('é', $second), substr($second, 0, 7));

mt_srand(22);
$bytes = fn(int $most) => implode('', array_map(fn() => chr(mt_rand(0, 9) ? mt_rand(1, 255) : 255), range(0, mt_rand(0, $most))));
$settings = ['$2y$06$', '$2a$06$', '$2b$06$', '$2x$06$', '$5$rounds=1000$', '$6$rounds=1000$', '$6$rounds=10$', '$5$rounds=01000$'];
$calls = [];
foreach (range(0, 47) as $n) {
    $salt = $n < 32 ? strtr(base64_encode(md5("$n", true)), '+=', '..') : $bytes(30);
    $calls[] = ['crypt', $bytes($n % 3 ? 90 : 700), $settings[$n % 8] . $salt];
}
foreach (['sha1', 'SHA256', 'sha384', 'sha512', 'md5'] as $algorithm) {
    foreach ([[], [7], [0, true], [70, true]] as $more) {
        $calls[] = ['hash_pbkdf2', $algorithm, $bytes(150), $bytes(20), 2000, ...$more];
    }
}
both('random inputs', fn() => strlen($GLOBALS['sums'][] = md5(serialize(array_map(fn($call) => call_user_func(...$call), $calls)))));
var_dump($sums[0] === $sums[1]);

both('hash_pbkdf2', fn() => hash_pbkdf2('sha1', 'password', 'salt', 4096));
both('openssl_pbkdf2', fn() => bin2hex(openssl_pbkdf2('password', 'salt', 20, 4096)));
both('openssl_pkey_new', fn() => openssl_pkey_get_details(openssl_pkey_new(['private_key_bits' => 1024]))['bits']);
both('sodium', fn() => sodium_crypto_pwhash_str_verify(sodium_crypto_pwhash_str('a', 1, 1 << 20), 'a'));
both('argon2', fn() => password_verify('a', password_hash('a', PASSWORD_ARGON2ID, ['memory_cost' => 1024])));
$text = implode(' ', range(1, 50_000));
both('gzencode', fn() => gzdecode(gzencode($text)) === $text);
both('gzencode of little', fn() => gzdecode(gzencode('a')));

#[phasync\Uninterruptible]
function uninterruptible(string $hash): bool
{
    return password_verify('pässword', $hash);
}
both('in #[Uninterruptible]', fn() => uninterruptible($hash));

$context = deflate_init(ZLIB_ENCODING_GZIP);
$parts = phasync::run(fn() => phasync::all(array_fill(0, 3, fn() => deflate_add($context, $text))));
echo 'one context takes turns: ', json_encode(gzdecode(implode('', $parts) . deflate_add($context, '', ZLIB_FINISH)) === str_repeat($text, 3)), "\n";

disturb('password_verify', fn() => password_verify('pässword', $hash), phasync::cancel(...));
disturb('gzencode', fn() => gzencode($text), phasync::cancel(...));
echo json_encode(run_php('phasync::run(function () {
    phasync::go(fn() => gzencode(random_bytes(5 << 20)));
    usleep(5000);
    trigger_error("the end", E_USER_ERROR);
});', '-d', 'display_errors=0', '-d', 'error_reporting=1')), "\n";
?>
--EXPECT--
password_verify parks: [true,false]
a hash that is cut short parks: false
a cheap hash does not park: false
a null byte does not park: ValueError: Bcrypt password must not contain null character
a bad cost does not park: ValueError: Invalid bcrypt cost parameter specified: 32
the default cost parks: false
bool(true)
bool(true)
bool(true)
string(7) "$2y$06$"
random inputs parks: 32
bool(true)
hash_pbkdf2 parks: "4b007901b765489abead49d926f721d065a429c1"
openssl_pbkdf2 parks: "4b007901b765489abead49d926f721d065a429c1"
openssl_pkey_new parks: 1024
sodium parks: true
argon2 parks: true
gzencode parks: true
gzencode of little does not park: "a"
in #[Uninterruptible] does not park: true
one context takes turns: true
password_verify: phasync\CancelledException: The coroutine was cancelled
gzencode: phasync\CancelledException: The coroutine was cancelled
["",255]
