/* The user's cache folder: private, and bounded. Its failures only make a run slower. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

enum { MAX_CACHE_FILE_SIZE = 64 << 20, MAX_CACHE_SIZE = 256 << 20, MAX_CACHE_FILES = 1000 };

/* Its path, which the caller frees; or NULL if it is unfit, or missing and not to be made. */
char *cache_folder_find(bool creates);

/* Appends a file's content, and marks the file as used just now. */
bool cache_folder_read(const char *folder, const char *name, struct buffer *content);

/* Removes the files that were written or used longest ago, until the rest fit. */
void cache_folder_trim(const char *path, uint64_t max_size);

/* Replaces a file in one step, then removes those unused for longest if the folder is too full. */
void cache_folder_write(const char *folder, const char *name, const struct buffer *content);
