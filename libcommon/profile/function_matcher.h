/*
 * Matches the functions of two builds, in which paths, lines and addresses all differ. A function
 * goes by its stable name, and by what told it from a namesake in any one profile of either build.
 *
 * Add every function of every profile. Then equal names are the same function.
 */
#pragma once

#include "profile/profile.h"

/* A zeroed matcher is empty. */
struct function_matcher {
	struct catalog texts;
	struct dictionary stable_names; /* by the whole name */
	struct dictionary indexes;	/* of the candidates */
	struct dictionary distinctions; /* by the plain name */
	struct dictionary libraries;	/* the first of each plain name in each build */
	LIST_OF(struct match_candidate) candidates;
	size_t named_count;
	struct buffer text;
};

void function_matcher_deinit(struct function_matcher *matcher);

/*
 * Returns a number for function_matcher_name(). Numbers count up from 0, and a function that was
 * added before gets the same again. The function need not outlive the call.
 */
size_t function_matcher_add(struct function_matcher *matcher, const struct function *function,
			    bool is_base);

/* These last as long as the matcher. The second is the name without any distinction. */
const char *function_matcher_name(struct function_matcher *matcher, size_t number);
const char *function_matcher_plain_name(const struct function_matcher *matcher, size_t number);

/* Renames the functions of both profiles, so that those which match have equal names. */
void profile_match_functions(struct profile *profile, struct profile *base);
