/*
 * Builds a sample's stack from the frame lines of `perf script`.
 *
 * Addresses are not kept: nothing in the text says whether they are those of the run, of the link
 * or of the file. They only show which inlined functions belong to which frame.
 */
#pragma once

#include "formats/importer.h"
#include "formats/perf_line.h"

struct perf_stack {
	struct importer *importer;
	struct perf_frame *latest;	     /* valid while the sample has frames */
	uint64_t addresses[MAX_STACK_DEPTH]; /* of the importer's frames */
};

struct perf_frame {
	const struct frame *frame;
	uint64_t address;
	struct cursor text;
	struct perf_frame *caller; /* that it had last time; tried before the cache */
};

/* Reads `text`, which must begin with an address. The result lasts until the next sample. */
MUST_CHECK struct error *perf_stack_parse(struct perf_stack *stack, struct cursor text,
					  struct perf_frame **result);

/* What perf_stack_parse() has made of this very text before, or NULL. */
struct perf_frame *perf_stack_recall(const struct perf_stack *stack, struct cursor text);

/* Adds the next frame, from the leaf on. */
MUST_CHECK struct error *perf_stack_add(struct perf_stack *stack, struct perf_frame *frame);

/* Gives the latest frame, of which there must be one, its place in the source. */
MUST_CHECK struct error *perf_stack_locate(struct perf_stack *stack,
					   const struct perf_source_line *place);

/* Joins inlined functions to their frames, and puts the root first. */
void perf_stack_finish(struct perf_stack *stack);
