/* Compresses into an output, a piece at a time. */
#pragma once

#include <stdbool.h>

#include <zlib.h>

#include "base/output.h"

struct gzip {
	z_stream stream;
	struct output *output;
};

void gzip_init(struct gzip *gzip, struct output *output);
void gzip_deinit(struct gzip *gzip);

/* Takes all the bytes of `piece` and leaves it empty. Nothing may follow the last piece. */
MUST_CHECK struct error *gzip_write(struct gzip *gzip, struct buffer *piece, bool is_last);
