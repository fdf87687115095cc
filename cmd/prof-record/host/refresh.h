/*
 * When a ring has overflowed, any fork, exec or mapping may have been missed. So each thread is
 * described anew from /proc before its next sample. A zeroed refresher has seen no overflow.
 */
#pragma once

#include "base/table.h"
#include "observation/queue.h"

struct refresher {
	bool has_overflowed;
	struct table threads;	/* that have been described since, by tid */
	struct table processes; /* likewise, by pid */
};

void refresher_deinit(struct refresher *refresher);

/* Takes note of each observation. Returns true if it has pushed what must be applied first. */
bool refresher_precedes(struct refresher *refresher, const struct observation *observation,
			struct lane *lane);
