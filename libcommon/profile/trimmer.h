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

/* A stage that applies `rules`, which must outlive it. It takes `inner` over. */
struct reader *trimmer_open(struct reader *inner, const struct trim_rules *rules);
