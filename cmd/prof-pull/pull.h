/* Has the server select and add up samples, and writes the result as a stream. */
#pragma once

#include "base/output.h"
#include "query.h"

/*
 * Writes nothing until every answer has come. If the stream had to be marked partial, `*partial`
 * is set to the reason.
 */
MUST_CHECK struct error *pull_stream(struct clickhouse *client, const struct store_info *store,
				     const struct pull_query *query, struct sink *sink,
				     struct error **partial);
