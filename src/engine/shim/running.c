/* What every switch of Fibers checks, so that one between two coroutines with the same state does nothing more. */

#include <php.h>
#include <zend_fibers.h>
#include <zend_observer.h>
#include <ext/json/php_json.h>
#include <ext/pcre/php_pcre.h>
#include <ext/standard/basic_functions.h>

void phasync_run_coroutine(zend_fiber_transfer *transfer);

/* As in running.rs. */
#define TOUCHED ((php_output_handler *) 1)

typedef struct {
	php_output_handler *top_buffer;
	uintptr_t shared;
	size_t holders;
	zend_fiber_context *driver;
} running;

typedef struct {
	uintptr_t *left, *entered;
	bool is_loop, is_nested, is_exit, is_fatal;
	zend_fiber_context *to;
} handover;

extern running phasync_running;

static void (*switch_observer)(zend_fiber_context *, zend_fiber_context *, bool, void **, void **);
static void (*hand_over)(handover *);
static void (*ending)(void);
static size_t reserved_slot;
static zend_execute_data main_bottom;
static zend_fiber_context *leaving_for_good;

/* The frame at the bottom of a Fiber stands for no function, so it has fields to spare. They start as 0. */
static zend_always_inline zend_execute_data *bottom_of(zend_fiber_context *context)
{
	return context->kind == zend_ce_fiber ? zend_fiber_from_context(context)->stack_bottom : &main_bottom;
}

static zend_always_inline uintptr_t *word_of(zend_fiber_context *context)
{
	return (uintptr_t *) &bottom_of(context)->run_time_cache;
}

uintptr_t *phasync_fiber_serial(void)
{
	return (uintptr_t *) &bottom_of(EG(current_fiber_context))->return_value;
}

static zend_always_inline bool is_coroutine(zend_fiber_context *context)
{
	return context->function == phasync_run_coroutine;
}

bool phasync_is_coroutine(void)
{
	return is_coroutine(EG(current_fiber_context));
}

/* The coroutine that is running, or that waits for the running Fiber. */
zend_fiber_context *phasync_host(void)
{
	zend_fiber_context *context = EG(current_fiber_context);
	while (context && context != phasync_running.driver && !is_coroutine(context)) {
		context = context->kind == zend_ce_fiber ? zend_fiber_from_context(context)->caller : NULL;
	}
	return context != phasync_running.driver ? context : NULL;
}

/* These are set by too many functions to watch them all, or by ones that the compiler turns into opcodes. */
static zend_always_inline bool is_touched(void)
{
	return OG(active) != phasync_running.top_buffer
		|| (JSON_G(error_code) | PCRE_G(error_code))
		|| ((uintptr_t) BG(CurrentStatFile) | (uintptr_t) BG(CurrentLStatFile) | (uintptr_t) BG(strtok_string))
#if PHP_VERSION_ID >= 80400
		|| !Z_ISUNDEF(BG(last_http_headers))
#endif
	;
}

bool phasync_is_touched(void)
{
	return is_touched();
}

static zend_always_inline bool includes_once(zend_execute_data *frame)
{
	return frame->opline->extended_value == ZEND_INCLUDE_ONCE || frame->opline->extended_value == ZEND_REQUIRE_ONCE;
}

/* Whether C code on this Fiber has called PHP code that is still running. A generator and a plain include do not count. */
static zend_always_inline bool is_nested(zend_execute_data *bottom)
{
	for (zend_execute_data *frame = EG(current_execute_data); frame; frame = frame->prev_execute_data) {
		uint32_t info = ZEND_CALL_INFO(frame);
		if (info & (ZEND_CALL_TOP | ZEND_CALL_CODE)) {
			if (EXPECTED(frame->prev_execute_data == bottom)) {
				return false;
			} else if (info & ZEND_CALL_TOP ? !(info & ZEND_CALL_GENERATOR) : includes_once(frame->prev_execute_data)) {
				return true;
			}
		}
	}
	/* The frames of a realm do not lead to the bottom. */
	return true;
}

/* The frame at the bottom is the innermost while a coroutine's state is ended, and that touches the state. */
bool phasync_is_nested(void)
{
	zend_execute_data *bottom = EG(active_fiber) ? EG(active_fiber)->stack_bottom : NULL;
	return bottom && EG(current_execute_data) != bottom && is_nested(bottom);
}

/* Passes on the fields that a `Switch` has. */
static zend_always_inline void notify(zend_fiber_context *from, zend_fiber_context *to, bool has_ended, bool is_resumer)
{
	switch_observer(from, to, has_ended, is_resumer ? &from->reserved[reserved_slot] : NULL,
		to->kind == zend_ce_fiber ? &to->reserved[reserved_slot] : NULL);
}

/* A Fiber that suspends has given up its caller by now. */
static zend_never_inline void change_state(zend_fiber_context *from, zend_fiber_context *to)
{
	bool has_ended = from->status == ZEND_FIBER_STATUS_DEAD, is_fiber = from->kind == zend_ce_fiber;
	zend_fiber *volatile fiber = is_fiber ? zend_fiber_from_context(from) : NULL, *active = EG(active_fiber);
	zend_fiber_context *host = phasync_host();
	handover change = {
		.left = has_ended ? NULL : word_of(from),
		.entered = to->status == ZEND_FIBER_STATUS_INIT ? NULL : word_of(to),
		.is_loop = !host,
		.is_nested = !has_ended && host && (from != host || EG(current_execute_data) == fiber->stack_bottom
			|| is_nested(fiber->stack_bottom)),
		.is_exit = has_ended && from == leaving_for_good,
		.is_fatal = has_ended && (fiber->flags & ZEND_FIBER_FLAG_BAILOUT),
		.to = to,
	};
	bool is_resumer = !has_ended && (!fiber || fiber->caller);
	leaving_for_good = NULL;
	bool was_protected = gc_protect(true);
	EG(active_fiber) = host ? zend_fiber_from_context(host) : NULL;
	zend_try {
		hand_over(&change);
	} zend_catch {
		/* Memory has run out. The error leaves through this Fiber's caller, so the switch must not have begun. */
		bool is_transfer = active && &active->context == to && !is_resumer && active->caller != from;
		if (fiber && !fiber->caller) {
			fiber->caller = is_transfer ? active->caller : to;
		}
		EG(active_fiber) = fiber;
		EG(bailout) = __orig_bailout;
		zend_bailout();
	} zend_end_try();
	EG(active_fiber) = active;
	gc_protect(was_protected);
	notify(from, to, has_ended, fiber && is_resumer);
}

static zend_never_inline void observe_any(zend_fiber_context *from, zend_fiber_context *to)
{
	bool is_fiber = from->kind == zend_ce_fiber, has_ended = from->status == ZEND_FIBER_STATUS_DEAD;
	bool is_resumer = is_fiber && !has_ended && zend_fiber_from_context(from)->caller;
	/* A Fiber that is no coroutine has the state of the one that resumes it. */
	if (is_coroutine(is_resumer || !is_fiber ? to : from)) {
		bool is_start = to->status == ZEND_FIBER_STATUS_INIT;
		if (is_touched() || (!is_start && *word_of(to) != phasync_running.shared)) {
			return change_state(from, to);
		} else if (has_ended) {
			phasync_running.holders--;
		} else if (is_fiber && (!is_coroutine(from) || is_nested(bottom_of(from))) && from != phasync_running.driver) {
			return change_state(from, to);
		} else {
			*word_of(from) = phasync_running.shared;
			phasync_running.holders += is_start;
		}
	}
	notify(from, to, has_ended, is_resumer);
}

/* Most often a coroutine parks, and the next of the round goes on with the same state. */
static void observe(zend_fiber_context *from, zend_fiber_context *to)
{
	if (EXPECTED(is_coroutine(from) && is_coroutine(to) && !zend_fiber_from_context(from)->caller)) {
		zend_fiber *left = zend_fiber_from_context(from), *entered = zend_fiber_from_context(to);
		uintptr_t shared = (uintptr_t) entered->stack_bottom->run_time_cache;
		if (EXPECTED(shared == phasync_running.shared && !is_touched() && !is_nested(left->stack_bottom))) {
			left->stack_bottom->run_time_cache = (void *) shared;
			return switch_observer(from, to, false, NULL, &to->reserved[reserved_slot]);
		}
	}
	observe_any(from, to);
}

void phasync_observe_switches(__typeof__(switch_observer) observer, int slot)
{
	switch_observer = observer;
	reserved_slot = slot;
	zend_observer_fiber_switch_register(observe);
}

void phasync_observe_coroutines(__typeof__(hand_over) on_handover, __typeof__(ending) on_end)
{
	hand_over = on_handover;
	ending = on_end;
}

/* The function of a coroutine has returned or thrown. */
void phasync_coroutine_ending(void)
{
	if (is_touched() || phasync_running.holders == 1) {
		ending();
	}
}

/* It ends by exit() or a fatal error. */
void phasync_coroutine_leaving(void)
{
	leaving_for_good = EG(current_fiber_context);
	phasync_running.top_buffer = TOUCHED;
}
