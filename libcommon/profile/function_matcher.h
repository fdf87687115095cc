/*
 * Matches the functions of two builds, in which paths, lines and addresses all differ. A function
 * goes by its stable name, and by what told it from a namesake in any one profile of either build.
 *
 * Add every function of every profile. Then equal names are the same function.
 */
#pragma once

#include "profile/function.h"

struct function_matcher;

struct function_matcher *function_matcher_create(void);
void function_matcher_destroy(struct function_matcher *matcher);
DEFINE_AUTO(function_matcher);

/*
 * Returns a number for function_matcher_name(). Numbers count up from 0, and a function that was
 * added before gets the same again. The function need not outlive the call.
 */
size_t function_matcher_add(struct function_matcher *matcher, const struct function *function,
			    bool is_base);

/* These last as long as the matcher. The second is the name without any distinction. */
const char *function_matcher_name(struct function_matcher *matcher, size_t number);
const char *function_matcher_plain_name(const struct function_matcher *matcher, size_t number);

/* A matcher with all functions of both profiles added; or NULL if `base` is. */
struct function_matcher *function_matcher_of_profiles(const struct profile *base,
						      const struct profile *profile);

/* What a view calls a function of those profiles. Without a matcher, that is its own name. */
const char *matched_name(struct function_matcher *matcher, const struct function *function,
			 bool is_base);
