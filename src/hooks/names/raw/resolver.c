/* The state of the resolver, which the libc crate does not bind. */

#include <netinet/in.h>
#include <netdb.h>
#include <resolv.h>
#include <string.h>

#ifdef __GLIBC__
/* res_nsearch() with a state of its own, as PHP makes one for each query. Safe on any thread. */
int phasync_search_records(const char *name, int class, int type, unsigned char *answer, int size, int *error)
{
	struct __res_state state;
	memset(&state, 0, sizeof(state));
	if (res_ninit(&state) != 0) {
		*error = NETDB_INTERNAL;
		return -1;
	}
	int length = res_nsearch(&state, name, class, type, answer, size);
	*error = state.res_h_errno;
	res_nclose(&state);
	return length;
}

int phasync_search_records_with(res_state state, const char *name, int class, int type, unsigned char *answer, int size)
{
	return res_nsearch(state, name, class, type, answer, size);
}

void phasync_set_resolver_error(res_state state, int error)
{
	state->res_h_errno = error;
}
#else
/* musl has no such state. Its res_search() is safe on any thread. */
int phasync_search_records(const char *name, int class, int type, unsigned char *answer, int size, int *error)
{
	int length = res_search(name, class, type, answer, size);
	*error = h_errno;
	return length;
}

int phasync_search_records_with(void *state, const char *name, int class, int type, unsigned char *answer, int size)
{
	return res_search(name, class, type, answer, size);
}

void phasync_set_resolver_error(void *state, int error)
{
	h_errno = error;
}
#endif
