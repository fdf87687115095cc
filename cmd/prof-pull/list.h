/* The table that --list prints. */
#pragma once

#include "base/output.h"
#include "query.h"

/* Lists what the query selects. If rows may be missing, `*partial` is set to the reason. */
MUST_CHECK struct error *list_store(struct clickhouse *client, const struct store_info *store,
				    const struct pull_query *query, struct output *output,
				    struct error **partial);
