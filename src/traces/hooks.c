/* Property hooks exist from PHP 8.4 on. */

#include <php.h>

bool phasync_has_property_hooks(const zend_class_entry *class)
{
#if PHP_VERSION_ID >= 80400
	return class->num_hooked_props > 0;
#else
	(void) class;
	return false;
#endif
}
