/*
 * What a function is. This module alone decides it, for every view.
 *
 * A function is known by its module or script file and by its name, whether it was inlined or not.
 * Where that is not enough, its source file and its first line tell it from its namesakes: static
 * functions of two C files, Java's overloads, the methods of two JavaScript classes.
 *
 * To use it, read a profile, take `location->functions[i]`, key by the function's `index` and show
 * its `shown_name`. To compare two builds, see function_matcher.h.
 */
#pragma once

#include <string.h>

#include "stream/model.h"

#define UNKNOWN_NAME "[unknown]"

struct profile;

/* What a function's name has been given, to tell it from another. */
struct distinction {
	unsigned file_depth; /* how many of the last components of its file's path; or 0 */
	bool by_line;
	bool by_module;
};

struct function {
	size_t index;
	/*
	 * `plain_name`, followed by the least that tells it from any other function of that name,
	 * as in "process (orders.py)" or "step (app.js:12)". Namesakes in two modules are marked
	 * only if one function calls both.
	 */
	const char *name;
	const char *plain_name; /* as its symbols have it */
	/* The same two, or their short forms after profile_shorten_names(). */
	const char *shown_name;
	const char *shown_plain_name;
	const struct module *module; /* or NULL */
	const char *file;	     /* in which it begins, or NULL */
	uint32_t start_line;	     /* or 0 */
	enum frame_kind kind;
	struct distinction distinction;
};

/* What a view shows for a stack without frames. It is in no profile's list. */
extern const struct function unknown_function;

/*
 * Makes the profile's list of functions anew, and points its locations to them. This takes all
 * locations at once, since one alone does not tell in which file its function begins.
 */
void profile_identify_functions(struct profile *profile);

/* Other formats do not say which module is the executable, so the name must. */
static inline bool module_is_shared_library(const struct module *module)
{
	return !(module->flags & MODULE_MAIN) && strstr(module_name(module), ".so");
}

/* The last `depth` components of `path`, or all if it has no more. */
const char *path_tail(const char *path, unsigned depth);
