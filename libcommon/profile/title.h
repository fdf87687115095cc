/* The heading of a picture or a page. */
#pragma once

#include "base/buffer.h"

/*
 * Appends `title` as one printable line. A recorded command may hold a whole script, so each run of
 * white space becomes one space.
 */
void title_add(struct buffer *text, const char *title);

/* If `text` has over `size` bytes after its first `start`, cuts it there and appends "...". */
void title_cut(struct buffer *text, size_t start, size_t size);
