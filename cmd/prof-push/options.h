/* What the command line asks of prof-push. */
#pragma once

#include "clickhouse/client.h"

struct push_options {
	struct clickhouse_address address;
	const char *service;
	const char *host;	 /* or NULL for the one that was recorded */
	struct text_list labels; /* KEY=VALUE */
	bool follow;
	bool remove;
	bool replace;
	bool no_symbolize;
	int64_t retry; /* how long to keep trying, without `follow` */

	bool init;
	const char *cluster; /* or NULL */
	bool mirrored;
	int64_t retention; /* or 0 */
	bool expire;
};
