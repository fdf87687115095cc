/* gzip and zstd behind one streaming interface. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"

enum compression { COMPRESSION_NONE, COMPRESSION_GZIP, COMPRESSION_ZSTD };

enum { COMPRESSION_MAGIC_SIZE = 4 };

/* What `start` begins. With fewer than COMPRESSION_MAGIC_SIZE bytes, what it could begin. */
enum compression compression_recognize(struct cursor start);

struct decompressor;

struct decompressor *decompressor_create(enum compression compression);
void decompressor_destroy(struct decompressor *decompressor);

/*
 * Takes some of `input`, which may be empty, and appends what comes of it to `output`. Sets
 * `*finished` at the end of a zstd frame or gzip member; another may follow. Damage is an error.
 */
MUST_CHECK struct error *decompressor_step(struct decompressor *decompressor, struct cursor *input,
					   struct buffer *output, bool *finished);
