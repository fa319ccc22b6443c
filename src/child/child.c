/* What a forked child forgets. It is leaked: freeing it could close something that the parent uses. */

#include <php.h>
#include <ext/standard/basic_functions.h>

void phasync_forget_inheritance(void)
{
	zend_objects_store_mark_destructed(&EG(objects_store));
	BG(user_shutdown_function_names) = NULL;
	php_output_activate();
}

bool phasync_ignores_signal(int signal)
{
	struct sigaction action = {0};
	zend_sigaction(signal, NULL, &action);
	return action.sa_handler == SIG_IGN;
}
