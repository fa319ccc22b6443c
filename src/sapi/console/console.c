/* Declares STDIN and its kin, which takes the engine's macros. */

#include <php.h>

/* Each stream has a descriptor of its own, so a copy that closes one closes no other's. */
void phasync_define_stream(const char *name, const char *url, const char *mode)
{
	php_stream *stream = php_stream_open_wrapper(url, mode, 0, NULL);
	if (stream) {
		zend_constant constant = { .name = zend_string_init(name, strlen(name), false) };
		php_stream_to_zval(stream, &constant.value);
		ZEND_CONSTANT_SET_FLAGS(&constant, 0, PHP_USER_CONSTANT);
		zend_register_constant(&constant);
	}
}
