/* A fatal error that ends one request, and what it takes for the engine to go on afterwards. */

#include <php.h>
#include <zend_exceptions.h>
#include <zend_fibers.h>
#include <zend_generators.h>
#include <ext/standard/basic_functions.h>
#include <ext/standard/file.h>


static void (*report)(int, zend_string *, const uint32_t, zend_string *);
static bool (*take_fatal_error)(int, zend_string *, uint32_t, zend_string *);
static bool (*has_taken)(void);
static void (*end_coroutine)(void);

static void on_error(int type, zend_string *file, const uint32_t line, zend_string *message)
{
	if (!(type & E_FATAL_ERRORS) || (type & E_DONT_BAIL) || !take_fatal_error(type, file, line, message)) {
		report(type, file, line, message);
	}
}

/* `take` says whether it has dealt with the error. */
void phasync_take_fatal_errors(__typeof__(take_fatal_error) take, bool (*taken)(void), void (*end)(void))
{
	if (!report) {
		take_fatal_error = take, has_taken = taken, end_coroutine = end;
		report = zend_error_cb;
		zend_error_cb = on_error;
	}
}

/* Shows and logs it, and sets the status, but goes on. Without a file, it is of the running line. */
void phasync_report_fatal_error(int type, zend_string *file, uint32_t line, const char *text, size_t length)
{
	zend_object *exception = EG(exception);
	zend_string *message = zend_string_init(text, length, false);
	EG(exception) = NULL;
	report(type | E_DONT_BAIL, file ? file : zend_get_executed_filename_ex(), file ? line : zend_get_executed_lineno(), message);
	zend_clear_exception();
	EG(exception) = exception;
	zend_string_release(message);
}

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

/* Whether a fault at `address` means that the running Fiber has run out of stack. A large frame can step over the guard. */
bool phasync_is_overflow(uintptr_t address, size_t reach)
{
	zend_fiber_context *context = EG(current_fiber_context);
	/* The engine keeps the struct to itself. Its first field is the lowest address of the stack. */
	uintptr_t end = context && context->stack ? *(uintptr_t *) context->stack : 0;
	return address < end && address + reach >= end && EG(bailout);
}

/* For the frame of a generator that a fatal error leaves. The engine then takes it for closed. */
void phasync_forget_generator(zend_execute_data *frame)
{
	((zend_generator *) frame->return_value)->execute_data = NULL;
}

/* It may have been half way through a file, or through linking a class. */
static void reset_compiler(void)
{
	zend_restore_compiled_filename(NULL);
	CG(loop_var_stack).top = CG(delayed_oplines_stack).top = CG(short_circuiting_opnums).top = 0;
	CG(memoized_exprs) = CG(delayed_variance_obligations) = CG(delayed_autoloads) = CG(unlinked_uses) = NULL;
	CG(current_linking_class) = NULL;
	CG(unclean_shutdown) = false;
}

/* Puts it as it is between two calls of a coroutine's. */
static void reset_engine(zend_execute_data *frame)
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
	if (EG(in_autoload)) {
		zend_hash_clean(EG(in_autoload));
	}
#ifdef ZEND_HAS_OOM
	EG(delayed_oom) = (zend_oom_info) { 0 };
#endif
	reset_compiler();
	gc_protect(false);
	while (zend_fiber_switch_blocked()) {
		zend_fiber_switch_unblock();
	}
}

/* The frames that a fatal error has left hold the values of some of the globals. */
static void detach_globals(void)
{
	Bucket *entry;
	ZEND_HASH_MAP_FOREACH_BUCKET(&EG(symbol_table), entry) {
		if (Z_TYPE(entry->val) == IS_INDIRECT) {
			zval *value = Z_INDIRECT(entry->val);
			Z_ISUNDEF_P(value) ? ({ ZVAL_NULL(&entry->val); }) : ({ ZVAL_COPY_VALUE(&entry->val, value); });
		}
	} ZEND_HASH_FOREACH_END();
}

/* False if a fatal error has ended `action`. The engine can then go on from here, though what it had in hand is lost. */
bool phasync_survive(void (*action)(void *), void *argument, bool has_own_globals)
{
	zend_execute_data *frame = EG(current_execute_data);
	zend_vm_stack stack = EG(vm_stack);
	zval *top = EG(vm_stack_top);
	/* A trace of the JIT that has called this finds its exits by that number. */
	uint32_t trace = EG(jit_trace_num);
	volatile bool has_returned = false;
	zend_try {
		action(argument);
		has_returned = true;
	} zend_end_try();
	if (!has_returned) {
		if (has_own_globals) {
			detach_globals();
		}
		while (EG(vm_stack) != stack) {
			zend_vm_stack below = EG(vm_stack)->prev;
			efree(EG(vm_stack));
			EG(vm_stack) = below;
		}
		EG(vm_stack_top) = top;
		EG(vm_stack_end) = stack->end;
		reset_engine(frame);
	}
	EG(jit_trace_num) = trace;
	return has_returned;
}

/* For the bottom of a coroutine, which a fatal error has jumped to. True if it ends as after an exception. */
bool phasync_coroutine_survives(zend_fiber *fiber)
{
	if (!has_taken || !has_taken()) {
		return false;
	}
	reset_engine(fiber->stack_bottom);
	end_coroutine();
	return true;
}
