/* What an isolate swaps, where that takes a macro or the header of an extension. */

#include <php.h>
#include <ext/date/php_date.h>
#include <ext/random/php_random.h>

#include "modules.h"

void phasync_new_reference(zval *reference, zval *value)
{
	Z_TRY_ADDREF_P(value);
	ZVAL_NEW_REF(reference, value);
}

/* The fields of other modules that a function sets. As `OfModules` in defaults.rs. */
typedef struct {
	char *time_zone;
	zval xml_context;
	void *detect_order;
	size_t detect_order_size;
	/* These own nothing. */
	const void *internal_encoding, *output_encoding;
	void *mb_regex[4];
	int substitute_mode, substitute, mysqli_report_mode;
	bool internal_encoding_set, output_encoding_set;
} defaults;

_Static_assert(sizeof(defaults) == 13 * sizeof(void *), "defaults.rs has room for so many");

/* Null if the module is not loaded, or its globals are smaller than that. */
static void *module_globals(const char *name, size_t least_size)
{
	zend_module_entry *module = zend_hash_str_find_ptr(&module_registry, name, strlen(name));
	return module && module->globals_size >= least_size ? module->globals_ptr : NULL;
}

static zend_date_globals *date;
ZEND_ATTRIBUTE_UNUSED static void *mbstring, *mysqli;

#define MOVE(global, kept) do { if (saving) { (kept) = (global); } else { (global) = (kept); } } while (0)

/* Takes them from the engine, or gives them back. Between the two, the engine has none. */
void phasync_defaults_move(defaults *kept, bool saving, zval *xml_context, void *regex_encodings[3], void *regex_options[2])
{
	if (!date) {
		date = module_globals("date", sizeof(zend_date_globals));
#ifdef KNOWS_MYSQLI
		mysqli = module_globals("mysqli", sizeof(zend_mysqli_globals));
#endif
#ifdef KNOWS_MBSTRING
		mbstring = module_globals("mbstring", sizeof(zend_mbstring_globals));
#endif
	}
	EXCHANGE(date->timezone, kept->time_zone);
	EXCHANGE(*xml_context, kept->xml_context);
	MOVE(regex_encodings[1], kept->mb_regex[0]);
	MOVE(regex_encodings[2], kept->mb_regex[1]);
	MOVE(regex_options[0], kept->mb_regex[2]);
	MOVE(regex_options[1], kept->mb_regex[3]);
#ifdef KNOWS_MBSTRING
	zend_mbstring_globals *mb = mbstring;
	if (mb) {
		MOVE(mb->current_internal_encoding, kept->internal_encoding);
		MOVE(mb->internal_encoding_set, kept->internal_encoding_set);
		MOVE(mb->current_http_output_encoding, kept->output_encoding);
		MOVE(mb->http_output_set, kept->output_encoding_set);
		MOVE(mb->current_filter_illegal_mode, kept->substitute_mode);
		MOVE(mb->current_filter_illegal_substchar, kept->substitute);
		EXCHANGE(mb->current_detect_order_list, kept->detect_order);
		EXCHANGE(mb->current_detect_order_list_size, kept->detect_order_size);
	}
#endif
#ifdef KNOWS_MYSQLI
	if (mysqli) {
		MOVE(((zend_mysqli_globals *) mysqli)->report_mode, kept->mysqli_report_mode);
	}
#endif
}

/* The state behind mt_rand(). */
void *phasync_generator(size_t *size, bool **is_seeded)
{
	*size = sizeof(php_random_status_state_mt19937);
	*is_seeded = &RANDOM_G(mt19937_seeded);
#if PHP_VERSION_ID >= 80400
	return &RANDOM_G(mt19937);
#else
	return RANDOM_G(mt19937)->state;
#endif
}
