/*
 * Function names without template arguments, parameters and return types. Names that would then
 * read alike keep a little of what tells them apart, so different names always stay different.
 */
#pragma once

#include "profile/profile.h"

struct short_names;

struct short_names *short_names_create(void);
void short_names_destroy(struct short_names *names);
DEFINE_AUTO(short_names);

/* Add every name before the first call of short_name(). The texts must outlive `names`. */
void short_names_add(struct short_names *names, const char *name);

/* Creates the names, with all of one profile's added. */
struct short_names *short_names_of_profile(const struct profile *profile);

/*
 * The short form of `name`, which lasts as long as `names`. It is `name` itself if that was not
 * added, or if `names` is NULL.
 */
const char *short_name(struct short_names *names, const char *name);

static inline size_t common_prefix_length(const char *first, const char *second)
{
	size_t length = 0;

	while (first[length] && first[length] == second[length])
		length++;
	return length;
}
