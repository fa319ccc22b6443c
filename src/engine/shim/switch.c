/* The switches that the methods of Fiber make, without a call of those methods, and one that they do not offer. */

#include <php.h>
#include <zend_exceptions.h>
#include <zend_fibers.h>
#if PHP_VERSION_ID < 80300
# include <ext/standard/hrtime.h>
#else
# include <zend_hrtime.h>
#endif

void phasync_run_coroutine(zend_fiber_transfer *transfer);
void phasync_coroutine_ending(void);
void phasync_coroutine_leaving(void);
bool phasync_coroutine_survives(zend_fiber *fiber);

/* The clock of hrtime(). */
uint64_t phasync_now(void)
{
#if PHP_VERSION_ID < 80300
	return php_hrtime_current();
#else
	return zend_hrtime();
#endif
}

zend_fiber_context *phasync_fiber_context(zend_fiber *fiber)
{
	return &fiber->context;
}

bool phasync_context_is_new(zend_fiber_context *context)
{
	return context->status == ZEND_FIBER_STATUS_INIT;
}

bool phasync_context_is_collectors(zend_fiber_context *context)
{
	zend_function *function = context->kind == zend_ce_fiber ? zend_fiber_from_context(context)->fci_cache.function_handler : NULL;
	return function && function->type == ZEND_INTERNAL_FUNCTION && zend_string_equals_literal(function->common.function_name, "gc_destructor_fiber");
}

/* The handle of a Fiber that has ended with an exception, an array or an object. 0 for any other. */
uint32_t phasync_fiber_with_outcome(zend_fiber_context *context)
{
	zend_fiber *fiber = zend_fiber_from_context(context);
	bool has_outcome = context->kind == zend_ce_fiber && (Z_REFCOUNTED(fiber->result) || (fiber->flags & ZEND_FIBER_FLAG_THREW));
	return has_outcome && Z_TYPE(fiber->result) != IS_STRING ? fiber->std.handle : 0;
}

bool phasync_object_is_coroutine(zend_object *object)
{
	return object->ce == zend_ce_fiber && ((zend_fiber *) object)->context.function == phasync_run_coroutine;
}

bool phasync_fiber_has_started(zend_fiber *fiber)
{
	return fiber->context.status != ZEND_FIBER_STATUS_INIT;
}

bool phasync_fiber_is_suspended(zend_fiber *fiber)
{
	return fiber->context.status == ZEND_FIBER_STATUS_SUSPENDED && !fiber->caller;
}

bool phasync_fiber_has_ended(zend_fiber *fiber)
{
	return fiber->context.status == ZEND_FIBER_STATUS_DEAD;
}

zend_fiber *phasync_fiber_create(zend_object *closure)
{
	zend_fiber *fiber = (zend_fiber *) zend_ce_fiber->create_object(zend_ce_fiber);
	zend_fcall_info_cache *target = &fiber->fci_cache;
	closure->handlers->get_closure(closure, &target->called_scope, &target->function_handler, &target->object, false);
	target->calling_scope = target->called_scope;
	fiber->fci.size = sizeof(fiber->fci);
	ZVAL_OBJ_COPY(&fiber->fci.function_name, closure);
	return fiber;
}

/* What comes back is an exception to throw, a fatal error to pass on, or a value that the core has no use for. */
static zend_always_inline void switch_to(zend_fiber_context *context, zend_fiber *active)
{
	zend_fiber *own = EG(active_fiber);
	zend_fiber_transfer transfer = { .context = context };
	ZVAL_NULL(&transfer.value);
	EG(active_fiber) = active;
	zend_fiber_switch_context(&transfer);
	EG(active_fiber) = own;
	if (UNEXPECTED(transfer.flags & ZEND_FIBER_TRANSFER_FLAG_BAILOUT)) {
		EG(active_fiber) = NULL;
		zend_bailout();
	} else if (UNEXPECTED(transfer.flags & ZEND_FIBER_TRANSFER_FLAG_ERROR)) {
		zend_throw_exception_internal(Z_OBJ(transfer.value));
	} else {
		zval_ptr_dtor_nogc(&transfer.value);
	}
}

static zend_always_inline void enter(zend_fiber *fiber)
{
	if (EG(active_fiber)) {
		EG(active_fiber)->execute_data = EG(current_execute_data);
	}
	fiber->caller = EG(current_fiber_context);
	switch_to(fiber->previous, fiber);
}

/* Returns the context that had resumed the running Fiber. */
static zend_always_inline zend_fiber_context *leave(zend_fiber *fiber)
{
	zend_fiber_context *caller = fiber->caller;
	fiber->caller = NULL;
	fiber->previous = EG(current_fiber_context);
	fiber->execute_data = EG(current_execute_data);
	fiber->stack_bottom->prev_execute_data = NULL;
	return caller;
}

static void free_frames(zend_fiber_context *context)
{
	zend_fiber *fiber = zend_fiber_from_context(context);
	for (zend_vm_stack page = fiber->vm_stack, below; page; page = below) {
		below = page->prev;
		efree(page);
	}
	fiber->execute_data = fiber->stack_bottom = NULL;
	fiber->caller = NULL;
}

/* Gives the running Fiber frames of its own, on top of one that stands for no function. */
static zend_always_inline void begin_frames(zend_fiber *fiber)
{
	static zend_function nothing = { ZEND_INTERNAL_FUNCTION };
	EG(vm_stack) = zend_vm_stack_new_page(EG(vm_stack_page_size) = ZEND_FIBER_VM_STACK_SIZE, NULL);
	EG(vm_stack_top) = EG(vm_stack)->top + ZEND_CALL_FRAME_SLOT;
	EG(vm_stack_end) = EG(vm_stack)->end;
	zend_execute_data *bottom = (zend_execute_data *) EG(vm_stack)->top;
	*bottom = (zend_execute_data) { .func = &nothing, .prev_execute_data = EG(current_execute_data) };
	EG(current_execute_data) = fiber->execute_data = fiber->stack_bottom = bottom;
	EG(jit_trace_num) = 0;
#ifdef ZEND_CHECK_STACK_LIMIT
	EG(stack_base) = zend_fiber_stack_base(fiber->context.stack);
	EG(stack_limit) = zend_fiber_stack_limit(fiber->context.stack);
#endif
}

/* The levels that a new coroutine reports: its starter's, unless `@` has lowered them. */
int phasync_inherited_levels(void)
{
	if (UNEXPECTED(E_HAS_ONLY_FATAL_ERRORS(EG(error_reporting)))) {
		return INI_STR("error_reporting") ? INI_INT("error_reporting") : E_ALL;
	}
	return EG(error_reporting);
}

static zend_always_inline void pass_on_exception(zend_fiber *fiber, zend_fiber_transfer *transfer)
{
	zend_object *thrown = EG(exception);
	if (UNEXPECTED(thrown)) {
		bool is_exit = zend_is_graceful_exit(thrown) || zend_is_unwind_exit(thrown);
		if (!is_exit || !(fiber->flags & ZEND_FIBER_FLAG_DESTROYED)) {
			fiber->flags |= ZEND_FIBER_FLAG_THREW;
			transfer->flags = ZEND_FIBER_TRANSFER_FLAG_ERROR;
			ZVAL_OBJ_COPY(&transfer->value, thrown);
		}
		zend_clear_exception();
	}
}

static zend_fiber *outermost;

/* An exit that unwinds the running coroutine will jump over the frames of those that resumed it. */
void phasync_fiber_abandon_resumers(void)
{
	outermost = EG(active_fiber);
}

/* The bottom of a coroutine's stack. It leaves the Fiber as the engine's own does, which is not exported. */
ZEND_STACK_ALIGNED void phasync_run_coroutine(zend_fiber_transfer *transfer)
{
	zend_fiber *fiber = EG(active_fiber);
	EG(error_reporting) = phasync_inherited_levels();
	EG(vm_stack) = NULL;
	zend_first_try {
		begin_frames(fiber);
		fiber->fci.retval = &fiber->result;
		zend_call_function(&fiber->fci, &fiber->fci_cache);
		zval_ptr_dtor(&fiber->fci.function_name);
		ZVAL_UNDEF(&fiber->fci.function_name);
		bool is_exit = UNEXPECTED(EG(exception)) && zend_is_unwind_exit(EG(exception)) && !(fiber->flags & ZEND_FIBER_FLAG_DESTROYED);
		if (is_exit && fiber == outermost) {
			zend_clear_exception();
			zend_bailout();
		}
		phasync_coroutine_ending();
		if (is_exit) {
			phasync_coroutine_leaving();
		}
		pass_on_exception(fiber, transfer);
	} zend_catch {
		if (phasync_coroutine_survives(fiber)) {
			pass_on_exception(fiber, transfer);
		} else {
			phasync_coroutine_leaving();
			fiber->flags |= ZEND_FIBER_FLAG_BAILOUT;
			transfer->flags = ZEND_FIBER_TRANSFER_FLAG_BAILOUT;
		}
	} zend_end_try();
	fiber->vm_stack = EG(vm_stack);
	fiber->context.cleanup = free_frames;
	transfer->context = fiber->caller;
}

void phasync_fiber_start(zend_fiber *fiber, HashTable *arguments)
{
	zend_fiber_init_context(&fiber->context, zend_ce_fiber, phasync_run_coroutine, EG(fiber_stack_size));
	if (fiber->context.stack) {
		fiber->fci.named_params = zend_hash_num_elements(arguments) ? arguments : NULL;
		fiber->previous = &fiber->context;
		enter(fiber);
	}
}

void phasync_fiber_resume(zend_fiber *fiber)
{
	fiber->stack_bottom->prev_execute_data = EG(current_execute_data);
	enter(fiber);
}

void phasync_fiber_suspend(void)
{
	switch_to(leave(EG(active_fiber)), EG(active_fiber));
}

/* As if the running Fiber suspended and its resumer resumed `next`, in one switch. */
void phasync_fiber_transfer(zend_fiber *next)
{
	next->stack_bottom->prev_execute_data = EG(active_fiber)->stack_bottom->prev_execute_data;
	next->caller = leave(EG(active_fiber));
	switch_to(next->previous, next);
}

zend_class_entry *phasync_fiber_error_class(void)
{
	return zend_hash_str_find_ptr(CG(class_table), ZEND_STRL("fibererror"));
}

/* 0 unless it is a declared property that is public, not static, and has no type or hook to check an assignment. */
uint32_t phasync_plain_property(zend_class_entry *class, const char *name, size_t length)
{
	zend_property_info *property = zend_hash_str_find_ptr(&class->properties_info, name, length);
	bool is_plain = property && property->flags == ZEND_ACC_PUBLIC && !ZEND_TYPE_IS_SET(property->type);
#if PHP_VERSION_ID >= 80400
	is_plain = is_plain && !property->hooks;
#endif
	return is_plain ? property->offset : 0;
}

/* Whether `frame` is the one at the bottom of a coroutine that is running, or that waits for the running Fiber. */
bool phasync_is_coroutine_bottom(zend_execute_data *frame)
{
	zend_fiber_context *context = EG(current_fiber_context);
	for (; context && context->kind == zend_ce_fiber; context = zend_fiber_from_context(context)->caller) {
		if (zend_fiber_from_context(context)->stack_bottom == frame) {
			return context->function == phasync_run_coroutine;
		}
	}
	return false;
}
