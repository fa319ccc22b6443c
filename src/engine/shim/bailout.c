/* setjmp, which Rust cannot call. */

#include <php.h>

/* zend_try, which also gives the reason of the jump: FAILURE for the engine's own, or that of phasync_jump(). */
int phasync_try(void (*action)(void *), void *argument)
{
	JMP_BUF *outer = EG(bailout), here;
	volatile int reason = 0;
	EG(bailout) = &here;
	switch (SETJMP(here)) {
		case 0:
			action(argument);
			break;
		case FAILURE:
			reason = FAILURE;
			break;
		default:
			reason = 1;
	}
	EG(bailout) = outer;
	return reason;
}

ZEND_NORETURN void phasync_jump(int reason)
{
	if (reason == FAILURE) {
		zend_bailout();
	}
	LONGJMP(*EG(bailout), reason);
}
