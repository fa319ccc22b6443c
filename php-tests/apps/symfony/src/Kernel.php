<?php

declare(strict_types=1);

namespace App;

use Doctrine\DBAL\DriverManager;
use Doctrine\ORM\{Configuration, EntityManager};
use Doctrine\ORM\Mapping\Driver\AttributeDriver;
use Symfony\Bundle\FrameworkBundle\{FrameworkBundle, Kernel\MicroKernelTrait};
use Symfony\Bundle\TwigBundle\TwigBundle;
use Symfony\Component\DependencyInjection\Loader\Configurator\ContainerConfigurator;
use Symfony\Component\HttpFoundation\{RedirectResponse, Request, Response};
use Symfony\Component\Routing\Loader\Configurator\RoutingConfigurator;
use Twig\Environment;

final class Kernel extends \Symfony\Component\HttpKernel\Kernel
{
    use MicroKernelTrait;

    public static function connect(): EntityManager
    {
        $config = new Configuration();
        $config->setMetadataDriverImpl(new AttributeDriver([]));
        $config->setProxyDir(getenv('APP_STORAGE'));
        $config->setProxyNamespace('Proxies');
        $server = ['driver' => 'pdo_mysql', 'host' => '127.0.0.1', 'port' => getenv('PHASYNC_MYSQL_PORT'), 'user' => 'test'];
        return new EntityManager(DriverManager::getConnection($server + ['dbname' => getenv('APP_DATABASE')]), $config);
    }

    public function notes(Request $request, Environment $twig, EntityManager $entities): Response
    {
        $session = $request->getSession();
        if ($request->isMethod('POST')) {
            $file = $request->files->get('file');
            $session->set('user', $user = $request->request->get('user'));
            $session->getFlashBag()->add('said', "Saved for {$user}");
            $entities->persist(new Note($user, "{$file->getClientOriginalName()}: {$file->getContent()}"));
            $entities->flush();
            return new RedirectResponse('/notes');
        }
        $notes = $entities->getRepository(Note::class)->findBy(['user' => $session->get('user', '')]);
        $entities->getConnection()->executeQuery('SELECT SLEEP(?)', [$request->query->get('wait', '0')]);
        return new Response($twig->render('notes.html.twig', ['notes' => $notes]));
    }

    public function registerBundles(): iterable
    {
        return [new FrameworkBundle(), new TwigBundle()];
    }

    public function getProjectDir(): string
    {
        return dirname(__DIR__);
    }

    public function getCacheDir(): string
    {
        return getenv('APP_STORAGE') . '/cache';
    }

    public function getLogDir(): string
    {
        return getenv('APP_STORAGE');
    }

    private function configureContainer(ContainerConfigurator $container): void
    {
        $session = ['storage_factory_id' => 'session.storage.factory.native', 'save_path' => getenv('APP_STORAGE'), 'name' => 'session'];
        $session += ['handler_id' => 'session.handler.native_file'];
        $container->extension('framework', ['secret' => 'secret', 'session' => $session, 'router' => ['utf8' => true]]);
        $container->services()->set(EntityManager::class)->factory([self::class, 'connect'])->tag('kernel.reset', ['method' => 'clear']);
        $container->services()->set('logger', \Psr\Log\NullLogger::class);
    }

    private function configureRoutes(RoutingConfigurator $routes): void
    {
        $routes->add('notes', '/notes')->controller([$this, 'notes']);
    }
}
