/* The fields that a fatal error leaves half way. Some of them are only in recent releases of PHP. */

#include <php.h>
#include <zend_fibers.h>
#include <zend_generators.h>
#include <ext/standard/basic_functions.h>
#include <ext/standard/file.h>

/*
 * Recent releases raise a lack of memory at the next safe point, and unwind the stack as exit() does. From then on
 * they call no PHP code, until this. Says whether that was under way.
 */
bool phasync_end_exhaustion(void)
{
#ifdef ZEND_HAS_OOM
	zend_oom_state state = EG(delayed_oom).state;
	EG(delayed_oom).state = state == ZEND_OOM_STATE_PENDING ? state : ZEND_OOM_STATE_NONE;
	return state == ZEND_OOM_STATE_HANDLING;
#else
	return false;
#endif
}

/* Raises a lack of memory that has yet to reach a safe point. */
void phasync_raise_exhaustion(void)
{
#ifdef ZEND_HAS_OOM
	zend_handle_delayed_oom();
#endif
}

/* Those releases end the process at once if an allocation is far past the limit. They call this first. */
extern void (*zend_on_hard_exit)(void) __attribute__((weak));
static void (*next_on_hard_exit)(void), (*on_hard_limit)(void);

static void on_hard_exit(void)
{
	/* A hard timeout calls it too, from the handler of a signal. */
	if (!zend_atomic_bool_load_ex(&EG(timed_out))) {
		on_hard_limit();
	}
	next_on_hard_exit ? next_on_hard_exit() : (void) 0;
}

/* Call it once. If `rescue` returns, the process ends. */
void phasync_on_hard_limit(void (*rescue)(void))
{
	if (&zend_on_hard_exit) {
		on_hard_limit = rescue;
		next_on_hard_exit = zend_on_hard_exit;
		zend_on_hard_exit = on_hard_exit;
	}
}

/* For the frame of a generator that a fatal error leaves. The engine then takes it for closed. */
void phasync_forget_generator(zend_execute_data *frame)
{
	((zend_generator *) frame->return_value)->execute_data = NULL;
}

/* Puts it as it is between two calls of a coroutine's. */
void phasync_reset_engine(zend_execute_data *frame)
{
	EG(current_execute_data) = frame;
	EG(active_fiber) = EG(current_fiber_context)->kind == zend_ce_fiber ? zend_fiber_from_context(EG(current_fiber_context)) : NULL;
	EG(exception) = NULL;
	EG(fake_scope) = NULL;
	EG(jit_trace_num) = 0;
	EG(error_handling) = EH_NORMAL;
	EG(record_errors) = false;
	zend_free_recorded_errors();
	EG(filename_override) = NULL;
	EG(lineno_override) = -1;
	PG(during_request_startup) = PG(in_error_log) = PG(in_user_include) = false;
	PG(header_is_being_sent) = 0;
	FG(user_stream_current_filename) = NULL;
	BG(user_compare_fci) = empty_fcall_info;
	BG(user_compare_fci_cache) = empty_fcall_info_cache;
	BG(serialize_lock) = 0;
	memset(&BG(serialize), 0, sizeof(BG(serialize)));
	memset(&BG(unserialize), 0, sizeof(BG(unserialize)));
#ifdef ZEND_HAS_OOM
	EG(delayed_oom) = (zend_oom_info) { 0 };
#endif
	/* The compiler may have been half way through a file, or through linking a class. */
	zend_restore_compiled_filename(NULL);
	CG(loop_var_stack).top = CG(delayed_oplines_stack).top = CG(short_circuiting_opnums).top = 0;
	CG(memoized_exprs) = CG(delayed_variance_obligations) = CG(delayed_autoloads) = CG(unlinked_uses) = NULL;
	CG(current_linking_class) = NULL;
	CG(unclean_shutdown) = false;
}
