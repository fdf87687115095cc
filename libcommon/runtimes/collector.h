/* Where in a runtime's image its garbage collector is. */
#pragma once

#include "runtimes/image.h"
#include "unwind/walk.h"

enum { MAX_COLLECTOR_RANGES = 32 };

/* How a kind of runtime knows it. Either may be NULL. */
struct collector_names {
	/*
	 * Functions under which all its work is done, and then NULL. A name also stands for the
	 * parts that a compiler calls NAME.cold or the like, and a C++ name for all overloads.
	 */
	const char *const *functions;
	const char *probe; /* of SystemTap, in such a function; stripped files still have those */
};

/* A zeroed one holds no frame. */
struct collector {
	struct address_range ranges[MAX_COLLECTOR_RANGES];
	size_t count;
	uint64_t probe; /* its link-time address, if there are no ranges; or 0 */
};

struct collector collector_find(struct runtime_image *image, const struct collector_names *names);

/* `frame` must lie in that image. */
bool collector_holds(const struct collector *collector, const struct walked_frame *frame);
