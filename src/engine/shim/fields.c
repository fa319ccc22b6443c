/* The globals of the modules whose headers the bindings lack. foreign.rs has those of the modules that install none. */

#include <php.h>
#include <ext/date/php_date.h>
#include <ext/json/php_json.h>
#include <ext/pcre/php_pcre.h>

#include "modules.h"

void *const phasync_json_error = &JSON_G(error_code);
void *const phasync_pcre_error = &PCRE_G(error_code);
_Static_assert(sizeof(JSON_G(error_code)) == sizeof(int) && sizeof(PCRE_G(error_code)) == sizeof(int), "Rust reads an int");

typedef struct {
	size_t size_of_globals, offset;
} field;

#define FIELD(type, name) { sizeof(type), offsetof(type, name) }
/* No module's globals are that large, so the field is never found. */
#define UNKNOWN_FIELD { SIZE_MAX, 0 }

const field phasync_date_errors = FIELD(zend_date_globals, last_errors);

#ifdef KNOWS_MBSTRING
const field phasync_mb_regex = FIELD(zend_mbstring_globals, mb_regex_globals);
#else
const field phasync_mb_regex = UNKNOWN_FIELD;
#endif

#ifdef KNOWS_MYSQLI
const field phasync_mysqli_number = FIELD(zend_mysqli_globals, error_no);
const field phasync_mysqli_message = FIELD(zend_mysqli_globals, error_msg);
#else
const field phasync_mysqli_number = UNKNOWN_FIELD, phasync_mysqli_message = UNKNOWN_FIELD;
#endif

/* The warnings and the errors of date_get_last_errors(), each as an array, its length, and where an item has its text. */
typedef struct {
	void *items;
	size_t count, item_size, text_offset;
} date_messages;

#define MESSAGES(items, count) (date_messages) { items, count, sizeof(*items), offsetof(timelib_error_message, message) }

void phasync_date_messages(timelib_error_container *errors, date_messages lists[2])
{
	lists[0] = MESSAGES(errors->warning_messages, errors->warning_count);
	lists[1] = MESSAGES(errors->error_messages, errors->error_count);
}

/* It installs no header, and its fields differ between versions. */
typedef struct {
#if PHP_VERSION_ID < 80500
	HashTable encoders[3];
#endif
	struct {
		void *type_map;
		int namespaces, version;
		void *description;
		/* Their order differs between versions. */
		char error_code_object_and_switch[sizeof(char *) + sizeof(zval) + (PHP_VERSION_ID < 80400 ? sizeof(void *) : 1)];
	} __attribute__((packed)) call;
	char cache_switches[2];
	void *cache[4];
	struct { void *encoding, *class_map; int features; } options;
	HashTable descriptions;
	struct { int count; void *map; } references;
} soap_globals;

const size_t phasync_soap_size = sizeof(soap_globals);
const soap_globals phasync_idle_soap = { .call.version = 1 };

void phasync_exchange_soap(soap_globals *soap, soap_globals *kept)
{
	EXCHANGE(soap->call, kept->call);
	EXCHANGE(soap->options, kept->options);
	EXCHANGE(soap->references, kept->references);
}

/* PCRE's names are macros, which differ between a bundled library and the system's. */
pcre2_code *phasync_empty_pattern(void)
{
	int error;
	PCRE2_SIZE offset;
	return pcre2_compile((PCRE2_SPTR) "", 0, 0, &error, &offset, NULL);
}

PCRE2_SIZE *phasync_match_offsets(pcre2_match_data *match, size_t *count)
{
	*count = 2 * pcre2_get_ovector_count(match);
	return pcre2_get_ovector_pointer(match);
}
