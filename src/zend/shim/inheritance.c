/* What a forked child forgets. It is leaked: freeing it could close something that the parent uses. */

#include <php.h>
#include <ext/standard/basic_functions.h>

void phasync_forget_inheritance(void)
{
	zend_objects_store_mark_destructed(&EG(objects_store));
	BG(user_shutdown_function_names) = NULL;
	php_output_activate();
}
