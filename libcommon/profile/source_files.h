/* Finds and reads the source files that a profile names. A profile can name any path at all. */
#pragma once

#include "base/arena.h"
#include "base/dictionary.h"
#include "base/options.h"

struct source_file {
	const char *path; /* where it was found */
	int64_t modified; /* in seconds since the epoch */
	const uint8_t *bytes;
	const uint32_t *starts; /* of each line, and of one after the last */
	size_t line_count;
};

/* Any bytes, without the line's end. */
struct source_line {
	const uint8_t *bytes;
	size_t size;
};

/* Zero all but `folders`. */
struct source_files {
	const struct text_list *folders;
	struct dictionary recent; /* by the path in the profile */
	struct arena arena;
};

void source_files_deinit(struct source_files *files);

/*
 * Looks in each folder for ever shorter ends of `path`, and then at `path` itself. Only regular
 * files are opened. The result is valid until the next call.
 */
MUST_CHECK struct error *source_files_find(struct source_files *files, const char *path,
					   const struct source_file **result);

/* `number` is from 1 to line_count. */
struct source_line source_file_line(const struct source_file *file, size_t number);
