/* The engine's record of the settings that it is to restore. */

#include <php.h>

/* Brings that into line with `entry`. */
void phasync_note_modified(zend_ini_entry *entry)
{
	/* An entry was modified, so there is such a table. */
	if (entry->modified) {
		zend_hash_add_ptr(EG(modified_ini_directives), entry->name, entry);
	} else {
		zend_hash_del(EG(modified_ini_directives), entry->name);
	}
}
