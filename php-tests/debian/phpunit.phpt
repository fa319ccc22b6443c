--TEST--
The manual's PHPUnit tests pass, and fail when the code under them is wrong
--FILE--
<?php
require __DIR__ . '/../support/Served.php';

$page = file_get_contents(__DIR__ . '/../../docs/phpunit.md');
preg_match_all('~^```php\n(<\?php // (\S+)\n.*?)^```~ms', $page, $blocks);
$files = array_combine($blocks[2], $blocks[1]);
preg_match('/^```xml\n(.*?)^```/ms', $page, $settings);

function phpunit(array $files): void
{
    chdir(new_directory());
    array_map(file_put_contents(...), array_keys($files), $files);
    $library = __DIR__ . '/../../php/autoload.php';
    $output = output_of(Program::command(trim(shell_exec('command -v phpunit')), '--bootstrap', $library, '.'));
    say(preg_match_all('/^(?:OK|Tests:|\d+\)) .*/m', $output, $lines) > 0 ? implode("\n", $lines[0]) : $output);
}

phpunit($files);

echo "-- The shops are asked in turn, and another message is sent\n";
phpunit(str_replace(
    ['phasync::all(array_map(fn (Closure $shop) => fn () => $ask($shop), $shops))', "write('hello')", '$shop], timeout: 10'],
    ['array_map($ask, $shops)', "write('bye')", '$shop], timeout: 0.1'],
    $files,
));

echo "-- With the manual's phpunit.xml, calls run one after another\n";
phpunit(['phpunit.xml' => "<phpunit>$settings[1]</phpunit>", 'OrderTest.php' => '<?php
    final class OrderTest extends PHPUnit\Framework\TestCase
    {
        public function testOrder(): void
        {
            $this->expectOutputString("ab");
            phasync::all([function () { usleep(1000); echo "a"; }, fn () => print "b"]);
        }
    }']);
?>
--EXPECT--
OK (4 tests, 4 assertions)
-- The shops are asked in turn, and another message is sent
1) ChannelTest::testAMessageArrives
2) PricesTest::testTheShopsAreAskedAtOnce
Tests: 4, Assertions: 4, Failures: 2.
-- With the manual's phpunit.xml, calls run one after another
OK (1 test, 1 assertion)
