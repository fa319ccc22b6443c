<?php

declare(strict_types=1);

namespace phasync\Bridge;

/**
 * The built-in functions that a boot may call, beside those that depend on their arguments alone.
 *
 * @internal
 */
final class Calls
{
    /** Each request calls these again. With no argument, most of them only read. */
    public const SETTERS =
        ' spl_autoload_register spl_autoload_unregister set_error_handler restore_error_handler set_exception_handler '
            . 'restore_exception_handler error_reporting ini_set ini_alter ini_restore putenv set_include_path setlocale '
            . 'date_default_timezone_set mb_internal_encoding mb_regex_encoding mb_language mb_substitute_character umask '
            . 'set_time_limit ignore_user_abort register_shutdown_function stream_wrapper_register stream_filter_register ';

    /** Their first argument is a path, and they are asked again to see whether the boot still holds. */
    public const TESTS = ' file_exists is_file is_dir is_link is_readable is_writable is_writeable realpath ';

    /** Their first argument is a file or a folder that they read. */
    public const READS = ' file_get_contents file parse_ini_file scandir opendir filemtime filesize md5_file sha1_file ';

    /** They read settings or code, or go on with a file that the boot has opened. */
    public const HARMLESS =
        ' ini_get get_cfg_var getcwd gethostname debug_backtrace clearstatcache stream_resolve_include_path '
            . 'readdir closedir fread fgets feof fclose flock stream_get_contents stream_get_meta_data gc_collect_cycles ';

    /** The methods of SplFileInfo and the iterators of folders that read no more than a name or the folder's list. */
    public const OF_PATHS =
        ' __construct __toString getPath getPathname getFilename getBasename getExtension getSubPath getSubPathname '
            . 'getChildren hasChildren rewind valid current key next isDot getFlags setFlags ';

    public const OF_FILES = [
        'isFile' => 'is_file',
        'isDir' => 'is_dir',
        'isLink' => 'is_link',
        'isReadable' => 'is_readable',
        'getRealPath' => 'realpath',
    ];

    /** The variables of `$_SERVER` that tell of a request. */
    public const OF_REQUEST =
        '~^(HTTP_|PHP_AUTH_|REQUEST_(METHOD|URI|SCHEME|TIME|TIME_FLOAT)$|REMOTE_(ADDR|PORT|USER)$|SERVER_(NAME|ADDR|PORT|PROTOCOL)$'
            . '|(HTTPS|QUERY_STRING|CONTENT_TYPE|CONTENT_LENGTH|AUTH_TYPE|argv|argc)$)~D';

    public static function has(string $list, string $name): bool
    {
        return str_contains($list, " {$name} ");
    }
}
