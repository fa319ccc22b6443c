/* zend_sigaction() is a macro unless PHP is built with its own handling of signals. */

#include <php.h>

bool phasync_ignores_signal(int signal)
{
	struct sigaction action = {0};
	zend_sigaction(signal, NULL, &action);
	return action.sa_handler == SIG_IGN;
}
