<?php

declare(strict_types=1);

$server = ['driver' => 'mysql', 'host' => '127.0.0.1', 'port' => env('PHASYNC_MYSQL_PORT'), 'username' => 'test'];

return ['default' => 'mysql', 'connections' => ['mysql' => $server + ['database' => env('APP_DATABASE')]]];
