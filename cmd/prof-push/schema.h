/* Makes and prunes the tables of profpipe-clickhouse(5), on the one server that is connected. */
#pragma once

#include "base/clock.h"
#include "options.h"

#define DAY (86400 * SECOND)

enum { MAX_RETENTION_DAYS = 10000 };

/*
 * Makes whatever is missing, replicates the tables if the cluster expects that, and keeps all data.
 * Without --cluster and --retention, it takes those of the existing tables, or else a single server
 * and 30 days.
 */
MUST_CHECK struct error *schema_create(struct clickhouse *client,
				       const struct push_options *options);

/* Drops the partitions that have outlived the retention. */
MUST_CHECK struct error *schema_expire(struct clickhouse *client);
