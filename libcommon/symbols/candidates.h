/* Where to look for files, and lists of paths to try. */
#pragma once

#include "base/options.h"

/* Where to look, before the usual places. A zeroed one adds nothing. */
struct search_paths {
	struct text_list debug_folders;
	const char *sysroot;
};

/* Paths to try, in order. A zeroed list is empty. */
struct candidates {
	char **items;
	size_t count;
	size_t capacity;
};

void candidates_deinit(struct candidates *candidates);

#define PROPOSE(candidates, ...) (*PUSH(candidates) = text_format(__VA_ARGS__))

/* Proposes a path from another machine: under the sysroot, if there is one, and as it is. */
void propose_recorded(struct candidates *candidates, const struct search_paths *paths,
		      const char *path);

/* Proposes `name` in each of the debug folders that were given. */
void propose_in_given_folders(struct candidates *candidates, const struct search_paths *paths,
			      const char *name);

/* Proposes every file directly in those folders. */
void propose_all_given_files(struct candidates *candidates, const struct search_paths *paths);

/* Whether the error from opening a candidate only says that there is no such file. */
bool is_absence(const struct error *error);

const char *last_component(const char *path);

/* With its closing slash, or "". The caller frees it. */
char *folder_of(const char *path);
