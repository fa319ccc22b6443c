--TEST--
.htaccess fails closed, is read as people save it, is bounded, and takes effect with the next request
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

$root = site(['index.php' => 'echo "index";']);
$server = new Served($root);
$try = function (string $name, string $rules, string ...$targets) use ($root, $server) {
    foreach (['.htaccess' => $rules, 'a.txt' => 'a', 'b.html' => 'b', 'c.php' => 'echo "ran";', 'sub/a.txt' => 'a', 'sub/.htaccess' => 'Require all granted'] as $file => $content) {
        put_file("$root/$name/$file", $content);
    }
    say("$name: " . implode(', ', array_map(fn ($target) => preg_replace('/^([45]\d\d).*/', '$1', $server->get("/$name/$target")), $targets ?: ['a.txt', 'b.html'])));
};

$rules = "# Für alle\n<Files a.txt>\n\tRequire all denied\n</Files>\n";
$try('bom-crlf', "\u{feff}" . strtr($rules, ["\n" => "\r\n"]));
$try('cr', strtr($rules, "\n", "\r"));
$try('latin', str_replace('ü', "\xfc", $rules));
$try('upper', strtr($rules, ['Files' => 'FILES', 'Require all denied' => 'REQUIRE  ALL  DENIED # why']));
$try('pasted', strtr($rules, [' ' => "\u{a0}"]));
$try('continued', "RewriteEngine On\nRewriteRule ^A \\\r\n  - [F, NC]");

$try('utf16', "\xff\xfe" . preg_replace('/./s', "\$0\0", 'Require all denied'));
$try('quotes', "<Files “a.txt”>\nRequire all denied\n</Files>");
$try('password', "AuthType Basic\nAuthUserFile /x\nRequire valid-user", 'a.txt', 'sub/a.txt');
$try('password-for-one', "<Files a.txt>\nRequire user a\n</Files>");
$try('host', 'Deny from example.test');
$try('misspelt', 'Requre all denied');
$try('unclosed', "\n<Files a.txt>\nRequire all denied");
$try('expression', "<If \"%{REQUEST_URI} =~ /a/\">\nRequire all denied\n</If>");
$try('proxy', "RewriteEngine On\nRewriteRule ^a http://example.test/ [P]");
$try('pattern', "<FilesMatch (>\nRequire all denied\n</FilesMatch>");
$try('unknown', "CheckSpelling On\n<If true>\nHeader set A b\n</If>", 'a.txt', 'a.txt', 'absent');

$try('engine', "<IfModule php7_module>\nphp_flag engine off\n</IfModule>", 'c.php', 'c.php/a', 'a.txt');
foreach (['SetHandler none', 'SetHandler default-handler', 'RemoveHandler .php .phtml', 'RemoveType .php', 'AddType text/plain .php', "AddHandler cgi-script .php\nOptions -ExecCGI"] as $number => $rules) {
    $try("off-$number", $rules, 'c.php', 'a.txt');
}
$try('host-php', "RemoveHandler .php\nAddHandler application/x-httpd-ea-php81 .php .html", 'c.php', 'b.html');

$try('backtracks', "RewriteEngine On\nRewriteRule ^(a*)*\\1(?=b)c - [F]\nRewriteRule ^(x+x+)+y - [F]", str_repeat('a', 200), str_repeat('x', 4000));
$try('grows', "RewriteEngine On\nRewriteRule ^a(.*) a$1$1 [N]\nRewriteRule ^b - [N]");

// Of the same length and within one second, so that only its text tells of the change.
$replies = [];
for ($round = 0; $round < 20; ++$round) {
    file_put_contents("$root/cr/.htaccess", $round % 2 === 0 ? 'Require all granted' : 'Require all denied ');
    file_put_contents("$root/cr/a.txt", $round % 10);
    $replies[] = $server->get('/cr/a.txt') === ($round % 2 === 0 ? '200 ' . ($round % 10) : '403 Forbidden');
}
unlink("$root/cr/.htaccess");
say(count(array_filter($replies)) . ' changes seen, and then ' . $server->get('/cr/a.txt'));
// By now these are kept in memory.
wait_until(fn () => time() > filectime("$root/upper/b.html") + 3);
$before = $server->get('/upper/b.html');
file_put_contents("$root/upper/b.html", 'c');
$after = $server->get('/upper/b.html');
file_put_contents("$root/upper/.htaccess", "\nDeny from all", FILE_APPEND);
say("$before, $after, " . $server->get('/upper/b.html'));
echo preg_replace('/^\S+ \S+ /m', '', str_replace($root, 'ROOT', $server->stop()));

say('in a handler');
$server = new Served("return Handler::directory('$root');");
say(implode(', ', array_map($server->get(...), ['/latin/a.txt', '/latin/b.html', '/latin/c.php', '/absent'])));
$server->stop();
$files = phasync\Http\Handler::files($root);
say($files(new phasync\Http\Request('GET', '/latin/a.txt'))->status . ' ' . $files(new phasync\Http\Request('GET', '/latin/b.html'))->status);
?>
--EXPECT--
bom-crlf: 403, 200 b
cr: 403, 200 b
latin: 403, 200 b
upper: 403, 200 b
pasted: 403, 200 b
continued: 403, 200 b
utf16: 403, 403
quotes: 403, 403
password: 403, 403
password-for-one: 403, 200 b
host: 403, 403
misspelt: 403, 403
unclosed: 403, 403
expression: 403, 403
proxy: 403, 403
pattern: 403, 403
unknown: 200 a, 200 a, 200 index
engine: 403, 403, 200 a
off-0: 403, 200 a
off-1: 403, 200 a
off-2: 403, 200 a
off-3: 403, 200 a
off-4: 403, 200 a
off-5: 403, 200 a
host-php: 200 ran, 403
backtracks: 500, 200 index
grows: 500, 500
20 changes seen, and then 200 9
200 b, 200 c, 403 Forbidden
ROOT/utf16/.htaccess:1: the file is not text in UTF-8. It may have been saved as UTF-16. Every request under this folder gets 403
ROOT/quotes/.htaccess:1: Files: it has typographic quotes. Type " instead. Every request under this folder gets 403
ROOT/password/.htaccess:3: Require: valid-user is not supported. Every request under this folder gets 403
ROOT/password-for-one/.htaccess:2: Require: user is not supported. Every request for the files of its section gets 403
ROOT/host/.htaccess:1: Deny: example.test is no IP address or network, and names are not looked up. Every request under this folder gets 403
ROOT/misspelt/.htaccess:1: Requre: it is not supported, or not with these arguments. Every request under this folder gets 403
ROOT/unclosed/.htaccess:2: <Files> is never closed. Every request under this folder gets 403
ROOT/expression/.htaccess:1: If: this section is not supported. Every request under this folder gets 403
ROOT/proxy/.htaccess:2: RewriteRule: the flag P is not supported. Every request under this folder gets 403
ROOT/pattern/.htaccess:1: FilesMatch: the pattern ( cannot be used: Parsing error at position 1: Opening parenthesis without closing parenthesis. Every request under this folder gets 403
ROOT/unknown/.htaccess:1: CheckSpelling: it is not supported, or not with these arguments. It is ignored
ROOT/unknown/.htaccess:2: If: this section is not supported. It is ignored
ROOT/engine/c.php is not run, since .htaccess turns PHP off there
ROOT/off-0/c.php is not run, since .htaccess turns PHP off there
ROOT/off-1/c.php is not run, since .htaccess turns PHP off there
ROOT/off-2/c.php is not run, since .htaccess turns PHP off there
ROOT/off-3/c.php is not run, since .htaccess turns PHP off there
ROOT/off-4/c.php is not run, since .htaccess turns PHP off there
ROOT/off-5/c.php is not run, since .htaccess turns PHP off there
ROOT/host-php/b.html is not sent, since .htaccess makes it a program, and only .php files are run
A request under ROOT gets 500, since the pattern ^(a*)*\1(?=b)c backtracks more than 100000 times
A request under ROOT gets 500, since a rule makes more than 32768 bytes
A request under ROOT gets 500, since the flag N starts over more than 100 times
in a handler
403 Forbidden, 200 b, 200 ran, 200 index
403 200
