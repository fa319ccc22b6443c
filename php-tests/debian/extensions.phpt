--TEST--
Pages that overlap have their own domains of gettext and their own archive under Phar::webPhar(), and share APCu
--FILE--
<?php
require __DIR__ . '/../support/pages.php';

/** A file of gettext's with one message. */
function catalogue(string $from, string $to): string
{
    return pack('V11', 0x950412de, 0, 1, 28, 36, 0, 44, strlen($from), 44, strlen($to), 45 + strlen($from)) . "$from\0$to\0";
}

$root = site([
    // Each request waits until the other has come as far.
    'meet.inc' => '<?php function meet($step) { $name = __DIR__ . "/met.$_GET[round].$step"; touch("$name.$_GET[u]"); while (count(glob("$name.*")) < 2) usleep(1000); }',
    'ann/xx_XX/LC_MESSAGES/shop.mo' => catalogue('Hello', 'Hei'),
    'bob/xx_XX/LC_MESSAGES/shop.mo' => catalogue('Hello', 'Hallo'),
    'bob/xx_XX/LC_MESSAGES/bank.mo' => catalogue('Hello', 'Moin'),
    'gettext.php' => 'require "meet.inc"; echo textdomain(null), " ", dgettext("shop", "Hello"), " "; setlocale(LC_MESSAGES, "xx_XX");
        bindtextdomain("shop", $_GET["u"]); bindtextdomain("bank", $_GET["u"]); textdomain($_GET["u"] === "ann" ? "shop" : "bank");
        foreach ([1, 2] as $step) { meet($step); echo _("Hello"), " ", dgettext("shop", "Hello"), " "; } echo textdomain(null);',
    'apcu.php' => 'require "meet.inc"; $key = "round$_GET[round]"; apcu_store("$key.$_GET[u]", new ArrayObject([$_GET["u"]])); meet(1);
        $once = apcu_entry($key, function () use ($key) { usleep(20000); return apcu_inc("$key.calls"); });
        echo apcu_fetch("$key.ann")[0], " ", apcu_fetch("$key.bob")[0], " ", $once;',
    'pack.inc' => '<?php foreach (["ann", "bob"] as $name) {
            $archive = new Phar(__DIR__ . "/$name.phar");
            $archive["name.txt"] = $name;
            $archive["note.inc"] = "<?php return \'of $name\';";
            $archive["show.php"] = \'<?php require $_SERVER["DOCUMENT_ROOT"] . "/meet.inc"; meet(1);
                echo file_get_contents("name.txt"), " ", require "note.inc"; meet(2); echo " in ", basename(Phar::running(false));\';
            $archive->setStub("<?php Phar::interceptFileFuncs(); Phar::webPhar(); echo \'past the end\'; __HALT_COMPILER();");
            copy(__DIR__ . "/$name.phar", __DIR__ . "/$name.phar.php");
        }',
]);
echo output_of([PHP_BINARY, '-dphar.readonly=0', "$root/pack.inc"]);
// gettext translates nothing in the locale C, so that gets another name.
symlink('/usr/lib/locale/C.utf8', "$root/xx_XX");
putenv("LOCPATH=$root");
putenv('LANGUAGE');

$server = Served::with(['apc.enable_cli=1'], $root);
[$round, $answers] = [0, []];
foreach ([1, 2] as $time) {
    foreach (['/gettext.php', '/apcu.php', '/USER.phar.php/show.php'] as $page) {
        $round++;
        $asked = array_map(fn($u) => $server->ask(str_replace('USER', $u, $page) . "?u=$u&round=$round"), ['ann', 'bob']);
        $answers[$time][] = implode(', ', array_map(reply(...), $asked));
    }
}
echo $answers[1] === $answers[2] ? implode("\n", $answers[1]) : print_r($answers, true), "\n", $server->stop();
?>
--EXPECT--
200 messages Hello Hei Hei Hei Hei shop, 200 messages Hello Moin Hallo Moin Hallo bank
200 ann bob 1, 200 ann bob 1
200 ann of ann in ann.phar.php, 200 bob of bob in bob.phar.php
