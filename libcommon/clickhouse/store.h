/* What a server's view `store` says of the tables; see profpipe-clickhouse(5). */
#pragma once

#include "clickhouse/client.h"

enum {
	STORE_VERSION = 1,
	STORE_ROW_SECONDS = 10, /* a row holds the samples of one such interval of the wall clock */
	MAX_CLUSTER_NAME_SIZE = 255,
	FIRST_MODERN_RELEASE = 22, /* from which we count on TTL, column codecs and fsync */
};

/* The values of the column `partial`. */
enum row_completeness {
	ROW_WHOLE,
	ROW_OF_CUT_RECORDING,
	ROW_OF_UNFINISHED_PUSH, /* only in a push's mark, which has no samples and a context of 0 */
};

/* The server's release: 18 for version 18.16.1. */
#define RELEASE_SQL "toUInt16(splitByChar('.', version())[1])"

/* The label with which a row of a heap's snapshot gives its moment, more finely than `time` can. */
#define LABEL_HELD_AT "held_at"

struct store_info {
	uint16_t release;			 /* of the server, or 0 if it may not be asked */
	uint16_t retention;			 /* in days */
	uint16_t today;				 /* the server's date, in days since the epoch */
	uint32_t created;			 /* changes when the tables are made again */
	char cluster[MAX_CLUSTER_NAME_SIZE + 1]; /* "" for a single server */
};

/* Call before any other statement. Without tables, the error's code is CLICKHOUSE_NOT_FOUND. */
MUST_CHECK struct error *store_read_info(struct clickhouse *client, struct store_info *info);
