/* The names of a profile's functions as they are shown. */
#pragma once

#include "base/options.h"
#include "profile/short_names.h"

struct function_names {
	struct short_names *shortened; /* NULL for whole names */
	const char **sorted;	       /* the shown forms */
	size_t count;
};

/* `profile` must outlive the names. */
void function_names_init(struct function_names *names, const struct profile *profile, bool shorten);
void function_names_deinit(struct function_names *names);

const char *function_name_shown(const struct function_names *names, const char *name);

/* The shown name without what tells it from a namesake. The caller frees it. */
char *function_name_plain(const struct function_names *names, const struct function *function);

/* Whether the expression matches the name, whole or short, with or without its distinction. */
bool function_name_matches(const struct function_names *names, const struct function *function,
			   const struct pattern *pattern);

/*
 * The offset of the part of a shown name that a cut must keep: where it first differs from the name
 * most like it, or where its last scope ends, whichever is later.
 */
size_t function_name_focus(const struct function_names *names, const char *shown);
