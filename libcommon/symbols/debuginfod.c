/*
 * libdebuginfod is loaded on demand. It brings in libcurl and thirty more libraries, and linking
 * them would cost every run more time and memory than most spend on symbols.
 */
#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#define LIBRARY "libdebuginfod.so.1"

typedef void *begin_call(void);
typedef void end_call(void *client);
/* Returns an open descriptor, or minus an errno. */
typedef int find_call(void *client, const uint8_t *build_id, int size, char **path);

struct debuginfod {
	void *client;
	end_call *end;
	find_call *find[ARTIFACT_COUNT];
	int outage; /* the errno with which the servers failed, or 0 */
};

struct debuginfod *debuginfod_create(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");

	return urls && *urls ? memory_allocate(1, sizeof(struct debuginfod)) : NULL;
}

void debuginfod_destroy(struct debuginfod *servers)
{
	if (servers && servers->client)
		servers->end(servers->client);
	free(servers);
}

static struct error *load_client(struct debuginfod *servers)
{
	void *library = dlopen(LIBRARY, RTLD_LAZY);

	if (!library)
		return error_create("DEBUGINFOD_URLS needs the package libdebuginfod1: %s",
				    dlerror());
	begin_call *begin = dlsym(library, "debuginfod_begin");

	servers->end = dlsym(library, "debuginfod_end");
	servers->find[ARTIFACT_EXECUTABLE] = dlsym(library, "debuginfod_find_executable");
	servers->find[ARTIFACT_DEBUG_FILE] = dlsym(library, "debuginfod_find_debuginfo");
	servers->client = begin();
	return servers->client ? NULL : error_create("cannot start " LIBRARY);
}

/* Other failures concern one file, such as a server's refusal of it or its size. */
static bool is_outage(int code)
{
	return code == ECONNREFUSED || code == EHOSTUNREACH || code == ETIME;
}

struct error *debuginfod_fetch(struct debuginfod *servers, enum artifact artifact,
			       const uint8_t *build_id, size_t size, char **path)
{
	int result = -servers->outage;

	*path = NULL;
	if (!servers->client)
		TRY(load_client(servers));
	if (!servers->outage)
		result = servers->find[artifact](servers->client, build_id, (int)size, path);
	if (result >= 0)
		close(result);
	if (result >= 0 || result == -ENOENT)
		return NULL;
	if (is_outage(-result))
		servers->outage = -result;
	return error_system(-result, "cannot fetch from DEBUGINFOD_URLS");
}
