/* The functions behind php.ini's sections, whose result type differs between versions. */

#include <php.h>
#include <php_ini.h>

void phasync_config_activate_sections(const char *host, size_t host_length, const char *path, size_t path_length)
{
	/* PHP would take a setting that has the host's name for a section, and read its string as an array. */
	if (php_ini_has_per_host_config()) {
		char *lower = zend_str_tolower_dup(host, host_length);
		zval *section = cfg_get_entry(lower, host_length);
		if (section && Z_TYPE_P(section) == IS_ARRAY && *lower != '/' && !HT_IS_PACKED(Z_ARRVAL_P(section))) {
			php_ini_activate_per_host_config(lower, host_length);
		}
		efree(lower);
	}
	if (php_ini_has_per_dir_config()) {
		char *with_slash;
		size_t length = spprintf(&with_slash, 0, "%.*s/", (int) path_length, path);
		php_ini_activate_per_dir_config(with_slash, length);
		efree(with_slash);
	}
}
