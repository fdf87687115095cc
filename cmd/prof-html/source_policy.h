/*
 * Which files may go into a page. A profile can name any path, and a page is made to be passed on,
 * so the profile's word is not enough: the file must look like source, and lie where the user
 * expects source to come from.
 */
#pragma once

#include "profile/profile.h"
#include "profile/source_files.h"

struct source_policy {
	LIST_OF(char *) roots; /* real paths, each with a slash at its end */
};

/* Allows `folders`, the system's headers and libraries, and the project that the user is in. */
void source_policy_init(struct source_policy *policy, const struct text_list *folders);
void source_policy_deinit(struct source_policy *policy);

/* The error tells a reader of the page why the file is left out. */
MUST_CHECK struct error *source_policy_check(const struct source_policy *policy,
					     const struct source_file *file);
