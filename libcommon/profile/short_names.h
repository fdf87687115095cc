/*
 * Function names without template arguments, parameters and return types. Names that would then
 * read alike keep a little of what tells them apart, so different names always stay different.
 */
#pragma once

#include "profile/profile.h"

/* Replaces each of `names` by its short form among them all. New texts go into `arena`. */
void shorten_names(const char **names, size_t count, struct arena *arena);

/* Shortens the shown names of the profile's functions, and with them those of any `base`. */
void profile_shorten_names(struct profile *profile, struct profile *base);

static inline size_t common_prefix_length(const char *first, const char *second)
{
	size_t length = 0;

	while (first[length] && first[length] == second[length])
		length++;
	return length;
}
