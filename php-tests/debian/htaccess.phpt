--TEST--
.htaccess means what it does to Apache
--FILE--
<?php
require __DIR__ . '/../support/Apache.php';

// A folder each: its rules, and requests. A request is a method, a path from the folder, and headers after bars.
$cases = [
    'denied' => ['Require all denied', 'a.txt', 'index.php', 'absent', '', 'sub/a.txt', 'x/../a.txt', '%61.txt', '/a.txt'],
    'reopened' => [['Require all denied', 'sub' => 'Require all granted'], 'a.txt', 'sub/a.txt'],
    'both-ages' => ["<IfModule !mod_authz_core.c>\nOrder Deny,Allow\nDeny from all\n</IfModule>\n<IfModule authz_core_module>\nRequire all denied\n</IfModule>\n<FilesMatch \"^a\\.(css|js)$\">\nRequire all granted\n</FilesMatch>", 'a.txt', 'a.css', 'sub/a.css'],
    'files' => [["<Files *.t?t>\nRequire all denied\n</Files>\n<Files ~ \"(?i)^ITEM\">\ndeny from all\n</Files>\n<Files [!a].css>\nRequire all denied\n</Files>", 'sub' => 'Require all granted'], 'a.txt', 'sub/a.txt', 'a.css', 'b.css', 'item.php/more.css', 'item.ph%70', 'index.php/a.txt', 'a.txt/more'],
    'index-denied' => ["<Files index.php>\nRequire all denied\n</Files>", '', 'sub/'],
    'order' => [["Order Allow,Deny\nAllow from 127.0\n", 'sub' => 'Order allow,deny'], 'a.txt', 'sub/a.txt'],
    'deny-wins' => [["order allow,deny\nallow from all\ndeny from 10.0.0.0/8 127.0.0.0/255.0.0.0", 'sub' => "Deny from all\nAllow from 127.0.0.1"], 'a.txt', 'sub/a.txt'],
    'old-and-new' => [['Deny from all', 'sub' => 'Require all granted'], 'sub/a.txt'],
    'satisfy' => [['Require all denied', 'sub' => "Satisfy Any\nAllow from all"], 'sub/a.txt'],
    'addresses' => [["Require ip 192.0.2 2001:db8::/32", 'sub' => "Require ip 192.0.2.1\nRequire local"], 'a.txt', 'sub/a.txt'],
    'all-of' => ["SetEnvIfNoCase User-Agent ^bad(.) bad=$1\nBrowserMatch worse worse\n<RequireAll>\nRequire all granted\nRequire not env bad\n<RequireNone>\nRequire method PUT\nRequire env worse\n</RequireNone>\n</RequireAll>", 'a.txt', 'a.txt|User-Agent: BADGER', 'a.txt|User-Agent: worse', 'PUT item.php'],
    'by-variable' => ["SetEnvIf Request_URI \\.css$ open\nSetEnvIf ^X-K.y ^yes$ open\nOrder deny,allow\nDeny from all\nAllow from env=open", 'a.txt', 'a.css', 'a.txt|X-Key: yes'],
    'limit' => [["<Limit POST PUT>\nRequire all denied\n</Limit>", 'sub' => "<LimitExcept GET>\nDeny from all\n</LimitExcept>"], 'item.php', 'POST item.php', 'DELETE item.php', 'HEAD sub/a.txt', 'DELETE sub/index.php'],
    'version' => ["<IfVersion < 2.4>\nDeny from all\n</IfVersion>\n<IfDefine X>\nDeny from all\n</IfDefine>\n<IfVersion >= 2.3>\n<Files a.css>\nRequire all denied\n</Files>\n</IfVersion>", 'a.txt', 'a.css'],
    'laravel' => [file_get_contents(__DIR__ . '/../support/laravel.htaccess'), '', 'notes/7?a=b', 'notes/?a=%20b', 'a%20b/', 'a.txt', 'absent.php', 'POST notes', 'sub', 'empty', 'empty/', 'index.php/a', 'me|Authorization: Bearer a'],
    'base' => ["RewriteEngine On\nRewriteBase /base/\nRewriteRule ^index\\.php$ - [L]\nRewriteRule ^old$ new [R=301,L]\nRewriteCond %{REQUEST_FILENAME} !-f\nRewriteCond %{REQUEST_FILENAME} !-d\nRewriteRule . /base/index.php [L]", '2026/hello/', 'old?a', 'a.txt', 'a.txt/b', 'sub/'],
    'found-base' => ["RewriteEngine On\nRewriteCond %{REQUEST_URI}::$0 ^(/.+)/(.*)::\\2$\nRewriteRule .* - [E=BASE:%1]\nRewriteCond %{ENV:REDIRECT_STATUS} =\"\"\nRewriteRule ^index\\.php(?:/(.*)|$) %{ENV:BASE}/$1 [R=301,L]\nRewriteCond %{REQUEST_FILENAME} !-f\nRewriteRule ^ %{ENV:BASE}/index.php [L]", 'a/b', 'index.php/a/b', 'index.php', ''],
    'queries' => ["RewriteEngine on\nRewriteRule ^a/(.*) item.php?id=$1 [L]\nRewriteRule ^b/(.*) item.php?id=$1 [QSA,L]\nRewriteRule ^c item.php? [L]\nRewriteRule ^d item.php [QSD,L]\nRewriteRule ^e/(.*) item.php?id=$1 [B,L]\nRewriteRule ^f/(.*) item.php?id=$1 [B,BNP,L]\nRewriteRule ^g/(.*) item.php/$1 [L]\nRewriteCond %{QUERY_STRING} ^$\nRewriteRule ^item.php$ item.php?own [L]",
        'a/1?x', 'a/1&y=2', 'b/1?x=%26', 'c?x', 'd?x', 'e/a%26b%20c%C3%A9', 'f/a%20b', 'g/a%20b/c?x', 'g/a%3Fb', 'item.php'],
    'flow' => ["RewriteEngine On\nRewriteRule ^chain - [C]\nRewriteRule ^(chain|loose)$ a.txt [L]\nRewriteRule ^skip - [S=1]\nRewriteRule ^(skip|stay)$ - [G]\nRewriteRule ^(.*)_(.*)$ $1-$2 [N]\nRewriteRule ^x-y-z$ a.css [END]\nRewriteRule ^a\\.css$ - [F]\nRewriteRule ^CASE$ a.txt [NC,L]\nRewriteRule ^two$ one\nRewriteRule ^one$ a.txt\nRewriteRule ^loop(.*) loopy$1 [L]\nRewriteRule ^teapot - [R=404]\nRewriteRule ^hidden sub/a.txt [L]\nRewriteRule ^b.css - [T=text/x-other]\nRewriteRule ^é+$ a.txt",
        'chain', 'loose', 'skip', 'stay', 'x_y_z', 'a.css', 'case', 'two', 'loop', 'teapot', 'hidden', 'b.css', '%C3%A9', '%C3%A9%A9'],
    'redirects' => ["RewriteEngine On\nRewriteRule ^a/(.*) /to/$1 [R,L]\nRewriteRule ^b/(.*) /to?q=$1#top [R=permanent,NE,L]\nRewriteRule ^c https://example.test/x [L]\nRewriteCond %{HTTPS} off\nRewriteCond %{HTTP_HOST} ^(local)host$\nRewriteRule ^d https://%1.test%{REQUEST_URI} [R=308,L]\nRewriteCond %{THE_REQUEST} \\ /redirects/index\\.php\nRewriteRule ^index\\.php$ /redirects/ [R=301,L]", 'a/x%20y%25?q=%20', 'b/x', 'c?q', 'd/a%20b', 'index.php', ''],
    'conditions' => ["RewriteEngine On\nRewriteCond %{HTTP:X-A} =1 [OR]\nRewriteCond %{HTTP_COOKIE} a=B [NC]\nRewriteCond %{REQUEST_METHOD} !^POST\nRewriteRule ^ - [F]\nRewriteCond %{HTTP:X-N} -gt5\nRewriteRule ^ - [G]\nRewriteCond %{REQUEST_FILENAME}.php -f\nRewriteRule !\\.php$ %{REQUEST_FILENAME}.php [L]\nRewriteCond %{DOCUMENT_ROOT}/conditions/$1.txt -s\nRewriteRule ^(\\w)$ $1.txt [L]",
        'a.txt|X-A: 1', 'a.txt|Cookie: a=b', 'a.txt|X-A: 2', 'POST item.php|X-A: 1', 'a.txt|X-N: 10', 'a.txt|X-N: 5', 'item', 'a', 'b'],
    'patterns' => ["RewriteEngine On\nRewriteRule ^(?!keep)[\\w.-]+\\.bak$ - [F]\nRewriteRule ^x[[&&~~]\\<{a}\\_ - [F]\nRewriteRule \"^two words\" - [F]\nRewriteRule ^[[:digit:]]{2}[]a-]\\b - [F]\nRewriteRule ^nl.x$ - [F]\nRewriteRule ^end$ - [F]\nRewriteRule ^none$ a.txt", 'a-b.bak', 'keep.bak', 'x%5B%3C%7Ba%7D_', 'x&%3C%7Ba%7D_', 'two%20words', '12a', '12b', 'nl%0Ax', 'end%0A'],
    'replaced' => [["RewriteEngine On\nRewriteRule a\\.(txt|css)$ - [F]", 'sub' => 'RewriteRule css$ - [G]'], 'a.txt', 'sub/a.txt', 'sub/a.css'],
    'inherited' => [["RewriteEngine On\nRewriteRule ^a\\.(txt|css)$ - [F]", 'sub' => "RewriteOptions Inherit\nRewriteRule css$ - [G]"], 'sub/a.txt', 'sub/a.css'],
    'to-closed' => [["RewriteEngine On\nRewriteRule ^open$ sub/a.txt", 'sub' => 'Require all denied'], 'open'],
    'alias' => ["Redirect /alias/a /to\nRedirect permanent /alias/b/ http://example.test/b/\nRedirect gone /alias/c\nRedirectMatch 404 /\\.git\nRedirectMatch 307 ^/alias/(\\d+)/(.*) /n/$2?id=$1\nErrorDocument 404 absent", 'a', 'a/x%20y?q', 'ab', 'b/x', 'c', '.git/config', '7/x?q'],
    'indexes' => [["DirectoryIndex absent.html a.txt\nErrorDocument 404 absent", 'sub' => 'DirectoryIndex /indexes/item.php'], '', 'sub/', 'sub?a', 'empty/'],
    'fallback' => [['FallbackResource /fallback/item.php', 'sub' => 'FallbackResource disabled'], 'a/b?c', 'absent.php', 'a.txt', 'sub/absent'],
    'errors' => [["ErrorDocument 404 /errors/item.php?missing\nErrorDocument 403 /errors/a.txt\nErrorDocument 410 \"It has gone\"\nRedirect gone /errors/c\n<Files a.css>\nRequire all denied\n</Files>", 'sub' => 'ErrorDocument 404 http://example.test/'], 'absent?q', 'a.css', 'c', 'sub/absent'],
    'headers' => [["SetEnv WHO \"a b\"\nHeader set X-A one\nHeader append X-A two\nHeader merge X-A two\nHeader add X-B 1\nHeader add X-B 2\nHeader always set X-C \"100%% \\\"sure\\\"\"\nHeader set X-D %{WHO}e env=WHO\nHeader set X-E no env=!WHO\nHeader edit* X-A (o)(.) $2$1\nHeader setifempty X-B 3\n<Files *.css>\nHeader unset X-B\nRequire all granted\n</Files>\n<Files b.css>\nRequire all denied\n</Files>", 'sub' => 'Header set X-A sub'], 'a.txt', 'a.css', 'b.css', 'item.php', 'sub/a.txt'],
    'expires' => [["ExpiresActive On\nExpiresDefault A60\nExpiresByType text/css \"access plus 1 week 2 hours\"", 'sub' => 'ExpiresActive Off'], 'a.txt', 'a.css', 'sub/a.css', 'item.php'],
    'akismet' => [file_get_contents('/usr/share/wordpress/wp-content/plugins/akismet/.htaccess'), 'a.txt', 'index.php', 'sub/akismet.css'],
    'roundcube' => [file_get_contents('/etc/roundcube/htaccess'), '', '?_task=mail', 'a.css', 'favicon.ico', 'logs/errors.txt', 'README.md', 'sub/composer.json', 'INSTALL', 'installer', '%63onfig/a.txt', '0123456789abcdef', 'sub/a.txt'],
    'dokuwiki' => [preg_replace('/^#(?=Rewrite)/m', '', file_get_contents('/usr/share/dokuwiki/.htaccess.dist')), '', 'wiki:start?do=edit', '_media/wiki:a.png?w=1', '_export/raw/a/b', 'index.php', 'VERSION', '.git/config', 'a.txt'],
    'dokuwiki-data' => [file_get_contents('/var/lib/dokuwiki/data/.htaccess'), 'a.txt', 'sub/'],
    'mediawiki' => [file_get_contents('/usr/share/mediawiki/includes/.htaccess'), 'a.txt', 'item.php'],
    'types' => [["AddType application/x-mine .TXT\nAddCharset iso-8859-2 .css", 'sub' => "ForceType application/octet-stream"], 'a.txt', 'a.css', 'sub/a.css'],
];

$page = 'echo json_encode([$_GET, array_map(fn ($name) => $_SERVER[$name] ?? "", ["SCRIPT_NAME", "PATH_INFO", "REQUEST_URI", "QUERY_STRING", "HTTP_AUTHORIZATION", "WHO", "REDIRECT_BASE"])]);';
$files = ['dokuwiki/doku.php' => $page, 'dokuwiki/lib/exe/fetch.php' => $page, 'akismet/sub/akismet.css' => 'css', 'roundcube/skins/elastic/images/favicon.ico' => 'icon'];
$requests = [];
foreach ($cases as $folder => $targets) {
    foreach ((array) array_shift($targets) as $sub => $rules) {
        $files[$folder . ($sub === 0 ? '' : "/$sub") . '/.htaccess'] = "$rules\n";
    }
    $files += ["$folder/index.php" => $page, "$folder/item.php" => $page, "$folder/sub/index.php" => $page, "$folder/empty/x" => ''];
    foreach (['a.txt', 'a.css', 'b.css', 'sub/a.txt', 'sub/a.css'] as $name) {
        $files["$folder/$name"] = $name;
    }
    foreach ($targets as $target) {
        preg_match('/^(?:([A-Z]+) )?([^|]*)\|?(.*)/', $target, $parts);
        $requests["$folder/$target"] = ["/$folder/$parts[2]", [CURLOPT_CUSTOMREQUEST => $parts[1] ?: 'GET', CURLOPT_NOBODY => $parts[1] === 'HEAD', CURLOPT_HTTPHEADER => [$parts[3], 'Connection: close']]];
    }
}
putenv('REDIRECT_STATUS'); // PHP's test runner sets it, and Apache's rules would see it.
[$apache, $server] = [new Apache($root = site($files)), new Served($root)];

// The wording of a refusal is each server's own, and so is the default charset.
$essence = function (array $reply) {
    $isOwn = $reply[0] >= 300 && preg_match('/^(<!DOCTYPE|[A-Z][A-Za-z .]+\n$|$)/', $reply[2]) === 1;
    $lines = preg_grep($isOwn ? '/^(X-[A-E]:|Location)/' : '/^(X-[A-E]:|Cache-Control|Content-Type)/i', $reply[1]);
    sort($lines);
    return preg_replace(['~http://localhost~', '/; ?charset=(utf-8|iso-8859-1)/i', '/Content-type/', '/vnd.microsoft.icon/'], ['', '', 'Content-Type', 'x-icon'], "$reply[0] " . implode(', ', $lines) . ($isOwn ? '' : " $reply[2]"));
};
$statuses = [];
foreach ($requests as $name => $request) {
    [$theirs, $ours] = [$essence(fetch($apache->url, ...$request)), $essence(fetch($server->url, ...$request))];
    $theirs === $ours ? $statuses[] = (int) $ours : say("$name\n  Apache:  $theirs\n  phasync: $ours");
}
$statuses = array_count_values($statuses);
ksort($statuses);
say(json_encode($statuses));
echo preg_replace('/^\S+ \S+ /m', '', str_replace($root, 'ROOT', $server->stop()));
?>
--EXPECT--
{"200":79,"301":11,"302":5,"307":1,"308":1,"403":58,"404":16,"410":6,"500":1}
A request under ROOT gets 500, since its rules rewrite it more than 10 times
