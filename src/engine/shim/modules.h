/* The globals of other modules, for the shims that move them. */

#include <php.h>

#include "exchange.h"

#if __has_include(<ext/mbstring/mbstring.h>)
/* It moves some fields, and a module that is built apart leaves no trace of it. The size of the globals tells. */
# ifndef HAVE_MBREGEX
#  define HAVE_MBREGEX 1
# endif
# include <ext/mbstring/mbstring.h>
# define KNOWS_MBSTRING
#endif
#if __has_include(<ext/mysqli/php_mysqli_structs.h>) && __has_include(<ext/mysqlnd/mysqlnd.h>)
# include <ext/mysqlnd/mysqlnd.h>
# include <ext/mysqli/php_mysqli_structs.h>
# define KNOWS_MYSQLI
#endif
