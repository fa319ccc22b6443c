<?php

declare(strict_types=1);

$database = ['driver' => 'database', 'table' => 'jobs', 'queue' => 'default', 'retry_after' => 10];

return ['default' => 'database', 'connections' => ['database' => $database], 'failed' => ['driver' => 'null']];
