/*
 * Input bytes from a file or a pipe, seen through a window, with gzip and zstd undone.
 * Reading never waits for more than was asked for, so a live pipe can be followed.
 */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"

enum {
	/* Past the first SOURCE_FREE_BYTES, data may expand this many times and no more. */
	SOURCE_MAX_RATIO = 1000,
	SOURCE_FREE_BYTES = 64 << 20,
};

#define DAMAGE_REMEDY \
	"Get an intact copy, or save what precedes the damage: prof-decode FILE >saved.samples"

struct source;

/* Opens `path`, or standard input for "-". */
MUST_CHECK struct error *source_open(const char *path, struct source **result);

/* Reads what `bytes` holds, and leaves that empty. */
struct source *source_from_buffer(struct buffer *bytes);

void source_destroy(struct source *source);
DEFINE_AUTO(source);

/* The path as it was given; and for messages, where "-" is "standard input". */
const char *source_path(const struct source *source);
const char *source_name(const struct source *source);

/*
 * Call where a piece of content may begin: at the start, and after the end of a piece. Leaves
 * compressed data that has ended, and enters compressed data that begins here.
 */
MUST_CHECK struct error *source_begin_piece(struct source *source);

/*
 * Sets `window` to all the unread bytes at hand, which are at least `wanted` unless the content
 * ends first. The window is valid until the next source_peek() or source_begin_piece().
 */
MUST_CHECK struct error *source_peek(struct source *source, size_t wanted, struct cursor *window);

/* Marks the first `size` bytes of the window as read. */
void source_consume(struct source *source, size_t size);

/* Lets `size` bytes that the reader does not keep count towards no limit on expansion. */
void source_allow_expansion(struct source *source, size_t size);

/* The offset of the first unread byte, counted in decompressed bytes if source_is_compressed(). */
uint64_t source_offset(const struct source *source);
bool source_is_compressed(const struct source *source);

/* Whether the content has ended in the middle of compressed data. */
bool source_is_cut(const struct source *source);
