<?php

// Symfony with Twig and Doctrine under load: `symfony.php fpm|preload|phasync CONNECTIONS REQUESTS`, within scripts/with-servers.
// It has a class map, and the caches that a production setup has. Neither nginx nor the database is counted.

declare(strict_types=1);

namespace bench;

use Fpm;
use Served;

require __DIR__ . '/servers.php';

const FILES = [
    'public/index.php' => <<<'PHP'
        require dirname(__DIR__).'/vendor/autoload.php';
        $kernel = new App\Kernel('prod', false);
        $response = $kernel->handle($request = Symfony\Component\HttpFoundation\Request::createFromGlobals())->send();
        $kernel->terminate($request, $response);
        PHP,
    'src/Kernel.php' => <<<'PHP'
        namespace App;

        use Doctrine\ORM\{Configuration, EntityManager, Mapping\Driver\AttributeDriver};
        use Symfony\Component\Cache\Adapter\PhpFilesAdapter;
        use Symfony\Component\DependencyInjection\Loader\Configurator\ContainerConfigurator;
        use Symfony\Component\HttpFoundation\{Request, Response};

        class Kernel extends \Symfony\Component\HttpKernel\Kernel
        {
            use \Symfony\Bundle\FrameworkBundle\Kernel\MicroKernelTrait;

            function registerBundles(): iterable
            {
                return [new \Symfony\Bundle\FrameworkBundle\FrameworkBundle(), new \Symfony\Bundle\TwigBundle\TwigBundle()];
            }

            function configureContainer(ContainerConfigurator $container): void
            {
                $container->extension('framework', ['secret' => 'secret', 'router' => ['utf8' => true]]);
                $container->services()->set(EntityManager::class)->factory([self::class, 'connect']);
            }

            function configureRoutes($routes): void
            {
                $routes->add('notes', '/notes/{user}')->controller('kernel::notes');
                $routes->add('note', '/note/{id}')->controller('kernel::notes');
            }

            static function connect(): EntityManager
            {
                $config = new Configuration();
                $config->setMetadataDriverImpl(new AttributeDriver([]));
                $config->setMetadataCache($cache = new PhpFilesAdapter('', 0, __DIR__ . '/../var/doctrine', true));
                $config->setQueryCache($cache);
                $config->setProxyDir(__DIR__ . '/../var');
                $config->setProxyNamespace('Proxies');
                $server = ['driver' => 'pdo_mysql', 'host' => '127.0.0.1', 'port' => getenv('PHASYNC_MYSQL_PORT'), 'user' => 'test'];
                return new EntityManager(\Doctrine\DBAL\DriverManager::getConnection($server + ['dbname' => getenv('APP_DATABASE')]), $config);
            }

            function notes(string $user, Request $request, \Twig\Environment $twig, EntityManager $entities): Response
            {
                usleep($request->query->getInt('wait'));
                return new Response($twig->render('notes.html.twig', ['notes' => $entities->getRepository(Note::class)->findBy(['user' => $user])]));
            }
        }
        PHP,
    'templates/base.html.twig' => '<!doctype html><title>{% block title %}{% endblock %}</title>{% block body %}{% endblock %}',
    'templates/notes.html.twig' => <<<'TWIG'
        {% extends 'base.html.twig' %}
        {% block title %}Notes{% endblock %}
        {% block body %}{% for note in notes %}<li><a href="{{ path('note', {id: note.id}) }}">{{ note.text }}</a>{% endfor %}{% endblock %}
        TWIG,
];

[, $runtime, $connections, $count] = $argv;
$database = prepare_application();
$database->exec("INSERT INTO notes (user, text) SELECT 'ada', CONCAT('Note ', seq) FROM seq_1_to_10");
$root = site(FILES);
copy(__DIR__ . '/../../php-tests/apps/symfony/src/Note.php', "{$root}/src/Note.php");
$packages = ['Symfony/Bundle/FrameworkBundle', 'Symfony/Bundle/TwigBundle', 'Doctrine/ORM'];
dump_class_map($root, $packages, ["{$root}/src"]);

$server = match ($runtime) {
    'fpm' => new Fpm("{$root}/public", (int) $connections),
    'preload' => preloading_fpm("{$root}/public", (int) $connections, '/notes/ada'),
    'phasync' => new Served("{$root}/public"),
};
// A few connections would leave the server idle if they waited long.
$target = '/notes/ada?wait=' . ($connections < 100 ? 1000 : 50_000);
check($server->url, $target, '<a href="/note/10">Note 10</a>');
let_files_age($server);
$parent = ($server->fpm ?? $server->program)->id;
load($server->url . $target, 10 * (int) $connections, (int) $connections);
$before = total($parent, cpu(...));
$seen = load($server->url . $target, $count = max((int) $count, (int) $connections), (int) $connections);
$used = total($parent, cpu(...)) - $before;
check($server->url, $target, '<a href="/note/10">Note 10</a>');
if ($server instanceof Served && !str_contains($said = $server->stop(), 'Symfony keeps its boot')) {
    throw new \RuntimeException("The boot was not kept: {$said}");
}
echo json_encode(['ns' => $used / $count, ...$seen]);
