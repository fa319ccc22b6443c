<?php

declare(strict_types=1);

namespace App;

final class Note extends \Illuminate\Database\Eloquent\Model
{
    public $timestamps = false;
    protected $guarded = [];
}
