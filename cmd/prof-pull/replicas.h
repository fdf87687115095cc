/* Makes sure that the replicas which answer a query have all rows of their shards. */
#pragma once

#include "clickhouse/store.h"

typedef struct error *replica_reader(void *context);

/*
 * Calls `read`, again if no replica of a shard was up to date. If none catches up soon, the last
 * call reads what they have, and `*partial` is set to the reason. It is an error if the cluster has
 * replicas whose tables do not copy rows.
 */
MUST_CHECK struct error *read_from_replicas(struct clickhouse *client,
					    const struct store_info *store, replica_reader *read,
					    void *context, struct error **partial);
