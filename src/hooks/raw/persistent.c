/* The entries of PHP's persistent list. */

#include <php.h>

#if __has_include(<ext/pdo/php_pdo_driver.h>)
# include <ext/pdo/php_pdo_driver.h>
# define KNOWS_PDO
#endif

#define ATTR_PERSISTENT 12

/* The option, if it asks for a persistent connection as PDO reads it. */
zval *phasync_persistence(zval *options)
{
	zval *option = Z_TYPE_P(options) == IS_ARRAY ? zend_hash_index_find_deref(Z_ARRVAL_P(options), ATTR_PERSISTENT) : NULL;
	if (!option || Z_TYPE_P(option) > IS_STRING) {
		return option && zend_is_true(option) ? option : NULL;
	}
	bool is_key = Z_TYPE_P(option) == IS_STRING && Z_STRLEN_P(option) > 0
		&& !is_numeric_string(Z_STRVAL_P(option), Z_STRLEN_P(option), NULL, NULL, false);
	return is_key || zval_get_long(option) ? option : NULL;
}

void phasync_set_persistence(zval *options, const char *key, size_t length)
{
	if (Z_TYPE_P(options) == IS_ARRAY) {
		zval option;
		ZVAL_STRINGL(&option, key, length);
		SEPARATE_ARRAY(options);
		zend_hash_index_update(Z_ARRVAL_P(options), ATTR_PERSISTENT, &option);
	}
}

static zend_resource *entry_of(const char *key, size_t length, int type)
{
	zend_resource *entry = zend_hash_str_find_ptr(&EG(persistent_list), key, length);
	return entry && entry->type == type && entry->ptr ? entry : NULL;
}

static zend_resource *pdo_entry(const char *key, size_t length)
{
	return entry_of(key, length, zend_fetch_list_dtor_id("PDO persistent database"));
}

void *phasync_listed_pdo(const char *key, size_t length, bool *is_held)
{
#ifdef KNOWS_PDO
	zend_resource *entry = pdo_entry(key, length);
	if (entry) {
		*is_held = ((pdo_dbh_t *) entry->ptr)->refcount > 1;
		return entry->ptr;
	}
#endif
	return NULL;
}

void phasync_unlist_pdo(const char *key, size_t length)
{
#ifdef KNOWS_PDO
	zend_resource *entry = pdo_entry(key, length);
	if (entry) {
		pdo_dbh_t *handle = entry->ptr;
		/* The entry's destructor would close it whatever holds it. */
		if (handle->refcount > 1) {
			handle->refcount--;
			entry->ptr = NULL;
		}
		zend_hash_str_del(&EG(persistent_list), key, length);
	}
#endif
}

php_stream *phasync_listed_stream(const char *key, size_t length, bool *is_held)
{
	zend_resource *resource, *entry = entry_of(key, length, php_file_le_pstream());
	if (!entry) {
		return NULL;
	}
	/* The stream's own pointer to its resource is left dangling when that is freed. */
	ZEND_HASH_REVERSE_FOREACH_PTR(&EG(regular_list), resource) {
		if (resource->ptr == entry->ptr) {
			*is_held = true;
			return entry->ptr;
		}
	} ZEND_HASH_FOREACH_END();
	((php_stream *) entry->ptr)->res = NULL;
	return entry->ptr;
}

void phasync_unlist_stream(const char *key, size_t length)
{
	bool is_held = false;
	if (phasync_listed_stream(key, length, &is_held) && !is_held) {
		zend_hash_str_del(&EG(persistent_list), key, length);
	}
}

void phasync_forget_context(const char *key, size_t length)
{
	zend_resource *entry = entry_of(key, length, php_file_le_pstream());
	php_stream *stream = entry ? entry->ptr : NULL;
	if (stream && stream->ctx) {
		zend_resource *context = stream->ctx;
		stream->ctx = NULL;
		zend_list_delete(context);
	}
}

/* Both look from the end, where a new entry is. */
zend_string *phasync_key_of(const void *pointer)
{
	zend_string *key;
	zend_resource *entry;
	ZEND_HASH_REVERSE_FOREACH_STR_KEY_PTR(&EG(persistent_list), key, entry) {
		if (entry->ptr == pointer) {
			return key;
		}
	} ZEND_HASH_FOREACH_END();
	return NULL;
}

zend_string *phasync_key_ending_with(const char *end, size_t length)
{
	zend_string *key;
	ZEND_HASH_REVERSE_FOREACH_STR_KEY(&EG(persistent_list), key) {
		if (key && ZSTR_LEN(key) >= length && !memcmp(ZSTR_VAL(key) + ZSTR_LEN(key) - length, end, length)) {
			return key;
		}
	} ZEND_HASH_FOREACH_END();
	return NULL;
}

void phasync_rename_entry(const char *from, size_t from_length, const char *to, size_t to_length)
{
	zval *entry = zend_hash_str_find(&EG(persistent_list), from, from_length);
	if (entry) {
		zend_string *key = zend_string_init(to, to_length, true);
		GC_MAKE_PERSISTENT_LOCAL(key);
		zend_string_hash_val(key);
		/* It refuses a key that is taken. */
		zend_hash_set_bucket_key(&EG(persistent_list), (Bucket *) entry, key);
		zend_string_release(key);
	}
}
