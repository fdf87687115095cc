/* Compresses into an output, a piece at a time. */
#pragma once

#include <stdbool.h>

#include "base/output.h"

struct gzip;

struct gzip *gzip_create(struct output *output);
void gzip_destroy(struct gzip *gzip);
DEFINE_AUTO(gzip);

/* Takes all the bytes of `piece` and leaves it empty. Nothing may follow the last piece. */
MUST_CHECK struct error *gzip_write(struct gzip *gzip, struct buffer *piece, bool is_last);
