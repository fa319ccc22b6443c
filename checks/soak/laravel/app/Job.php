<?php

declare(strict_types=1);

namespace App;

use Illuminate\Contracts\Queue\ShouldQueue;
use Illuminate\Support\Facades\DB;

/** Records each of its runs. Its name waits in a setting, which the other copies of the worker must not share. */
final class Job implements ShouldQueue
{
    public function __construct(
        private readonly string $name,
    ) {}

    public function handle(): void
    {
        config(['app.name' => $this->name]);
        usleep(5000);
        $result = str_starts_with($this->name, 'memory') ? (require getenv('APP_PROBE')) : 'for ' . config('app.name');
        DB::table('runs')->insert(['name' => $this->name, 'time' => hrtime(true), 'result' => $result]);
    }
}
