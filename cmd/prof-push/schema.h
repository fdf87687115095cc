/* Makes and prunes the tables of profpipe-clickhouse(5), on the one server that is connected. */
#pragma once

#include "base/clock.h"
#include "clickhouse/client.h"

#define DAY (86400 * SECOND)

enum { MAX_RETENTION_DAYS = 10000 };

/*
 * Makes whatever is missing, and keeps all data. A `cluster` of NULL and a `retention` of 0 days
 * stand for those of the existing tables, or else for a single server and 30 days.
 */
MUST_CHECK struct error *schema_create(struct clickhouse *client, const char *cluster,
				       uint16_t retention);

/* Drops the partitions that have outlived the retention. */
MUST_CHECK struct error *schema_expire(struct clickhouse *client);
