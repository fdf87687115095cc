/* Finds pushes that have not finished, by their marks; see profpipe-clickhouse(5). */
#pragma once

#include "query.h"

/* Sets `*found` if the selection has rows from the hosts and times that such a push is about. */
MUST_CHECK struct error *find_unfinished_push(struct clickhouse *client,
					      const struct pull_selection *selection, bool *found);
