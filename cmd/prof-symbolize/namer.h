/* Gives each frame its named counterpart. Frames are looked up together, module by module. */
#pragma once

#include "stream/catalog.h"
#include "summary.h"

struct frame_list {
	const struct frame **items;
	size_t count;
	size_t capacity;
};

/* Set the first three fields and zero the rest. */
struct namer {
	struct symbolizer *symbolizer;
	struct summary *summary; /* is told how each module fared */
	bool keeps_inlined;

	struct table named; /* by the fingerprint of the frame as it came */
	struct catalog catalog;
	struct frame_list waiting;
};

void namer_deinit(struct namer *namer);

/* Notes a frame that will be asked for. It must stay valid until namer_forget(). */
void namer_expect(struct namer *namer, const struct frame *frame);

/* Looks up all the frames that are waiting. */
void namer_look_up(struct namer *namer);

/* The counterpart of a frame that was expected, once none is waiting. */
static inline const struct frame *namer_get(const struct namer *namer, const struct frame *frame)
{
	return table_get(&namer->named, frame->fingerprint);
}

/* Drops all frames. None may be waiting. */
void namer_forget(struct namer *namer);
