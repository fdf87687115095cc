/* Locations as bytes, for the cache and between processes. Each text is spelled once. */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "base/options.h"
#include "base/table.h"
#include "symbols/place.h"

/* Their tables begin zeroed. A decoder must be given what one encoder made, in the same order. */
struct location_encoder {
	bool omits_linkage_names;
	struct table text_numbers; /* by pointer, so texts must stay where they are meanwhile */
};

struct location_decoder {
	struct text_list texts;
};

void location_encoder_deinit(struct location_encoder *encoder);
void location_decoder_deinit(struct location_decoder *decoder);

void location_encode(struct location_encoder *encoder, const struct source_location *location,
		     struct buffer *bytes);

/* The places are put in `arena`, and their texts point into `bytes`, which fails on damage. */
struct source_location location_decode(struct location_decoder *decoder, struct cursor *bytes,
				       struct arena *arena);
