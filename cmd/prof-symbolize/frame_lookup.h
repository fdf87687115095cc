/* Gives each frame its named counterpart. Frames are looked up together, module by module. */
#pragma once

#include "late_maps.h"
#include "stream/catalog.h"
#include "summary.h"

struct frame_array {
	const struct frame **items;
	size_t count;
	size_t capacity;
};

/* Set the first four fields and zero the rest. */
struct frame_lookup {
	struct symbolizer *symbolizer;
	struct summary *summary; /* counts the frames that stay without names or lines */
	bool keeps_inlined;
	struct late_maps late_maps;

	struct table named; /* by the fingerprint of the frame as it came */
	struct catalog catalog;
	struct frame_array waiting;
};

void frame_lookup_deinit(struct frame_lookup *lookup);

/* Notes a frame that will be asked for. It must stay valid until frame_lookup_clear(). */
void frame_lookup_add(struct frame_lookup *lookup, const struct frame *frame);

/* Looks up all the frames that are waiting. */
void frame_lookup_run(struct frame_lookup *lookup);

/* The named form of a frame given to frame_lookup_add(). It is final after frame_lookup_run(). */
static inline const struct frame *frame_lookup_get(const struct frame_lookup *lookup,
						   const struct frame *frame)
{
	return table_get(&lookup->named, frame->fingerprint);
}

/* Drops all frames. None may be waiting. */
void frame_lookup_clear(struct frame_lookup *lookup);
