<?php

declare(strict_types=1);

namespace phasync\Http;

/** The client's fault. Out of a handler, it is answered with its code as the status, and is not logged. */
final class RequestException extends \RuntimeException
{
    public function __construct(string $message = '', int $code = 400, ?\Throwable $previous = null)
    {
        if ($code < 400 || $code > 499) {
            throw new \ValueError('Argument $code must be a status from 400 to 499');
        }
        parent::__construct($message, $code, $previous);
    }
}
