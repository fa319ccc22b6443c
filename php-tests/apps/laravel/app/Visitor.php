<?php

declare(strict_types=1);

namespace App;

use Illuminate\Database\Eloquent\Model;

/** Its attribute is slow, as a lazy relation is, and is read through __get(). */
final class Visitor extends Model
{
    public function getNameAttribute(): string
    {
        usleep((int) request('wait'));
        return request('user');
    }
}
