<?php

declare(strict_types=1);

require 'Slim/autoload.php';

error_reporting(E_ALL & ~E_DEPRECATED);
session_start(['save_path' => getenv('APP_STORAGE'), 'name' => 'session']);

$app = new Slim\App();
$app->get('/notes', function ($request, $response) {
    usleep((int) (1e6 * $request->getParam('wait', 0)));
    ['user' => $user, 'said' => $said, 'note' => $note] = $_SESSION + ['user' => 'Nobody', 'said' => '', 'note' => ''];
    unset($_SESSION['said']);
    return $response->write("<h1>{$user}</h1><p>{$said}</p>\n{$note}");
});
$app->post('/notes', function ($request, $response) {
    [$user, $file] = [$request->getParam('user'), $request->getUploadedFiles()['file']];
    $_SESSION = ['user' => $user, 'said' => "Saved for {$user}", 'note' => "<li>{$file->getClientFilename()}: {$file->getStream()}</li>"];
    return $response->withRedirect('/notes');
});
$app->run();
