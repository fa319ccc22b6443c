<?php

declare(strict_types=1);

$this->addAccounts();
// It counts failed logins in a temporary file.
putenv("TMPDIR={$this->data}");
return site(['index.php' => 'session_save_path(getenv("APP_DATA")); require "/etc/adminer/conf.php";']);
