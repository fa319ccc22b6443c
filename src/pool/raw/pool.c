/* What the pool needs the macros of PHP and the globals of PCRE for. */

#include <php.h>
#include <SAPI.h>
#include <php_network.h>
#include <ext/pcre/php_pcre.h>

void phasync_pool_stream(int fd, zval *result)
{
	php_stream_to_zval(php_stream_sock_open_from_socket(fd, NULL), result);
}

/* PCRE has seen the name "cli", under which it drops its compiled patterns after each request. So it starts again. */
void phasync_pool_keep_patterns(void)
{
	zend_module_entry *pcre = zend_hash_str_find_ptr(&module_registry, ZEND_STRL("pcre"));
	zend_pcre_globals *globals = pcre->globals_ptr, before = *globals;
	char *name = sapi_module.name;
	sapi_module.name = "phasync";
	pcre->globals_ctor(globals);
	sapi_module.name = name;
	globals->backtrack_limit = before.backtrack_limit;
	globals->recursion_limit = before.recursion_limit;
#ifdef HAVE_PCRE_JIT_SUPPORT
	globals->jit = before.jit;
#endif
}

/* PHP passes a signal on to the handler that it found at start-up, so it must look again. */
void phasync_pool_find_signal_handlers(void)
{
#ifdef ZEND_SIGNALS
	zend_signal_startup();
#endif
}
