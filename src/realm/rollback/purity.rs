//! Which built-in functions and which compiled code depend on nothing but their arguments. Each list allows.

use crate::engine::wrap::Function;
use crate::realm::raw::code::{Code, Instruction};

/// What the library's `getallheaders()` is made of.
pub const READS_REQUEST: &[u8] = b"phasync\\ext\\request_page";

const MODULES: &str = "reflection json pcre ctype tokenizer bcmath gmp hash mbstring iconv filter spl core";

/// Of those modules.
const EXCEPT: &str = "bcscale hash_file hash_hmac_file hash_update_file mb_internal_encoding mb_language mb_http_input \
    mb_http_output mb_detect_order mb_substitute_character mb_regex_encoding mb_regex_set_options mb_send_mail \
    iconv_set_encoding filter_input filter_input_array filter_has_var gmp_random_bits gmp_random_range gmp_random_seed \
    spl_autoload spl_autoload_register spl_autoload_unregister spl_autoload_extensions error_reporting set_error_handler \
    restore_error_handler set_exception_handler restore_exception_handler trigger_error user_error gc_enable gc_disable \
    gc_status get_resources get_included_files get_required_files";
const EXCEPT_CLASSES: &str = "Fiber SplFileInfo SplFileObject SplTempFileObject DirectoryIterator FilesystemIterator \
    RecursiveDirectoryIterator GlobIterator";

/// Of the other modules.
const FUNCTIONS: &str = "abs addcslashes addslashes arsort asort base64_decode base64_encode base_convert basename bin2hex \
    bindec boolval call_user_func call_user_func_array ceil chop chr chunk_split compact constant count count_chars crc32 \
    current decbin dechex decoct dirname end error_clear_last error_get_last exp explode extract fdiv floatval floor fmod \
    fnmatch forward_static_call forward_static_call_array get_debug_type get_include_path gettype hex2bin hexdec \
    html_entity_decode htmlentities htmlspecialchars htmlspecialchars_decode http_build_query implode in_array inet_ntop \
    inet_pton intdiv intval ip2long is_array is_bool is_callable is_countable is_double is_finite is_float is_infinite is_int \
    is_integer is_iterable is_long is_nan is_null is_numeric is_object is_resource is_scalar is_string join key key_exists \
    krsort ksort lcfirst levenshtein log log10 long2ip ltrim max md5 min natcasesort natsort next nl2br number_format octdec \
    ord pack parse_ini_string parse_str parse_url pathinfo php_ini_loaded_file php_sapi_name php_uname phpversion pow prev \
    quotemeta range rawurldecode rawurlencode reset round rsort rtrim serialize settype sha1 sizeof sort sprintf sqrt sscanf \
    str_contains str_ends_with str_getcsv str_ireplace str_pad str_repeat str_replace str_split str_starts_with \
    str_word_count strcspn strip_tags stripcslashes stripos stripslashes stristr strnatcasecmp strnatcmp strpbrk strpos \
    strrchr strrev strripos strrpos strspn strstr strtok strtolower strtoupper strtr strval substr substr_compare \
    substr_count substr_replace sys_get_temp_dir trim uasort ucfirst ucwords uksort unpack unserialize urldecode urlencode \
    usort utf8_decode utf8_encode var_export version_compare vsprintf wordwrap date_default_timezone_get openssl_cipher_iv_length \
    openssl_get_cipher_methods";

/// Instructions that stay among constants and the code's own temporaries.
const PLAIN: &str = "NOP EXT_STMT RETURN FREE JMP JMPZ JMPNZ JMPZ_EX JMPNZ_EX JMP_FRAMELESS BOOL BOOL_NOT QM_ASSIGN CONCAT \
    FAST_CONCAT IS_EQUAL IS_NOT_EQUAL IS_IDENTICAL IS_NOT_IDENTICAL IS_SMALLER IS_SMALLER_OR_EQUAL TYPE_CHECK FETCH_CONSTANT \
    SEND_VAL SEND_VAL_EX SEND_VAR SEND_VAR_EX SEND_VAR_NO_REF_EX DO_FCALL DO_ICALL DO_FCALL_BY_NAME OP_DATA THROW";
const DECLARING: &str = "DECLARE_CLASS DECLARE_CLASS_DELAYED";
const OF_DECLARING: &str = "class_exists interface_exists trait_exists enum_exists class_alias extension_loaded";
const LOADING: &str = "RECV BIND_STATIC BIND_INIT_STATIC_OR_JMP ASSIGN ASSIGN_OP FETCH_DIM_R FETCH_DIM_IS COALESCE \
    ISSET_ISEMPTY_DIM_OBJ ARRAY_KEY_EXISTS STRLEN ROPE_INIT ROPE_ADD ROPE_END CAST ADD SUB INCLUDE_OR_EVAL VERIFY_RETURN_TYPE";
const OF_LOADING: &str = "strtolower strlen strpos strncmp substr str_starts_with str_replace strtr ltrim dirname sprintf \
    array_key_exists is_file file_exists";

/// Returns true if `name` is one of the words of `list`.
fn has(list: &str, name: &[u8]) -> bool {
    let list = list.as_bytes();
    let is_edge = |at: usize| list.get(at).is_none_or(|byte| *byte == b' ');
    memchr::memmem::find_iter(list, name).any(|at| is_edge(at.wrapping_sub(1)) && is_edge(at + name.len()))
        && !name.contains(&b' ')
}

pub fn is_pure(function: &Function) -> bool {
    let (name, (module, class)) = (function.name(), function.origin());
    if name.starts_with(b"phasync\\ext\\") || class.starts_with(b"phasync\\ext\\") {
        return name != READS_REQUEST;
    }
    if has(MODULES, &module.to_ascii_lowercase()) {
        return !if class.is_empty() { has(EXCEPT, name) } else { has(EXCEPT_CLASSES, class) };
    }
    match class {
        b"" => name.starts_with(b"array_") && name != b"array_rand" || has(FUNCTIONS, name),
        _ => matches!(class, b"DateTimeZone" | b"DateInterval"),
    }
}

fn keeps_to(code: Code, instructions: &str, functions: &str) -> bool {
    code.instructions().all(|instruction| match instruction.callee() {
        Some(callee) => has(functions, callee),
        None if instruction.name() == "NEW" => {
            code.instructions().any(|it| it.name() == "THROW" && it.takes(instruction))
        }
        None => [PLAIN, instructions].iter().any(|list| has(list, instruction.name().as_bytes())),
    })
}

/// For the top level of a file.
pub fn only_declares(code: Code) -> bool {
    keeps_to(code, DECLARING, OF_DECLARING) && !code.instructions().any(Instruction::returns_value)
}

/// Whether it has a declaration that is left until it runs.
pub fn declares(code: Code) -> bool {
    code.instructions().any(|one| has(DECLARING, one.name().as_bytes()) || one.callee() == Some(b"class_alias"))
}

/// For an autoloader that has no variables from outside: whether the file follows from the name of the class.
pub fn only_loads(code: Code) -> bool {
    keeps_to(code, LOADING, OF_LOADING)
}

/// The first superglobal of the request that it uses otherwise than by a key, and the line. An object in the place of
/// the array would not notice `if ($_GET)`. A file whose name ends in `reader` may pass `$_SERVER` on.
pub fn whole_superglobal<'a>(code: Code<'a>, reader: &[u8]) -> Option<(&'a [u8], u32)> {
    let is_noticed = |name: &[u8], user: Instruction| {
        user.name().contains("_DIM")
            || name == b"_SERVER" && user.name().starts_with("SEND_") && code.file().ends_with(reader)
    };
    let mut rest = code.instructions();
    while let Some(fetch) = rest.next() {
        if let Some(name) = fetch.variable().filter(|name| has("_GET _POST _COOKIE _FILES _REQUEST _SERVER", name))
            && !rest.clone().find(|user| user.takes(fetch)).is_some_and(|user| is_noticed(name, user))
        {
            return Some((name, fetch.line()));
        }
    }
    code.inner().find_map(|inner| whole_superglobal(inner, reader))
}
