/* Where to look for files, and lists of paths to try. */
#pragma once

#include "base/options.h"

/* Where to look, before the usual places. A zeroed one adds nothing. */
struct search_paths {
	struct text_list debug_folders;
	const char *sysroot; /* the root of another machine or of a container, or NULL */
};

/* Paths to try, in order. A zeroed list is empty. */
struct candidates {
	char **items;
	size_t count;
	size_t capacity;
};

void candidates_deinit(struct candidates *candidates);

/* Adds a path of this machine. */
void candidates_add(struct candidates *candidates, const char *format, ...) PRINTF_LIKE(2);

/*
 * Adds a path of the recorded machine: under the sysroot, if there is one, and then as it is.
 * Symbolic links under the sysroot are followed as if it were /, so none leads out of it.
 */
void candidates_add_recorded(struct candidates *candidates, const struct search_paths *paths,
			     const char *format, ...) PRINTF_LIKE(3);

/* Adds `name` in the folder that holds the file at `path`, which may be under the sysroot. */
void candidates_add_beside(struct candidates *candidates, const struct search_paths *paths,
			   const char *path, const char *name);

/* Adds `name` in each of the debug folders that were given. */
void candidates_add_in_given_folders(struct candidates *candidates,
				     const struct search_paths *paths, const char *name);

/* Adds every file directly in those folders. */
void candidates_add_given_files(struct candidates *candidates, const struct search_paths *paths);

/* Whether the error from opening a candidate only says that there is no such file. */
bool is_absence(const struct error *error);

/* With its closing slash, or "". The caller frees it. */
char *folder_of(const char *path);
