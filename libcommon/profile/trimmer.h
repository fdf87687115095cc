/*
 * Takes functions out of stacks, so that their callers are charged with them.
 *
 * With `only_own`, a stack keeps its own functions, and the markers that stand on the root side of
 * any of them, such as [truncated]. A stack that `only_own` or a hidden module would leave without
 * any function is left whole, so that its cost still has a name.
 */
#pragma once

#include "profile/own_code.h"
#include "stream/event.h"

/* A zeroed set of rules changes nothing. */
struct trim_rules {
	struct pattern focus;  /* only stacks with a function that matches are kept */
	struct pattern ignore; /* stacks with a function that matches are dropped */
	struct pattern hide;   /* functions that match are taken out */
	struct own_code own;
	bool only_own;
};

struct trimmer;

/* `rules` must outlive the trimmer. */
struct trimmer *trimmer_create(const struct trim_rules *rules);
void trimmer_destroy(struct trimmer *trimmer);

/* Returns whether the stack is wanted. If so, it is left with only the functions that are kept. */
bool trimmer_apply(struct trimmer *trimmer, struct sample *sample);

/* Frees the frames that were made so far. Call it when a segment begins. */
void trimmer_forget(struct trimmer *trimmer);

/* A stage that does all that. It takes `inner` over. */
struct reader *trimmer_open(struct reader *inner, const struct trim_rules *rules);
