/* What the command line asks of prof-pull, and its spelling in SQL. */
#pragma once

#include "clickhouse/client.h"

/* The order of the words of --by. */
enum pull_grouping { BY_NOTHING, BY_HOST, BY_PROCESS };

struct date_bound {
	bool given;
	int64_t time; /* in nanoseconds since the epoch */
};

struct pull_query {
	struct clickhouse_address address;
	struct text_list services;
	struct text_list hosts;
	struct text_list labels; /* KEY or KEY=VALUE */
	struct date_bound since;
	struct date_bound until;
	const char *mode; /* these three are NULL if not given */
	const char *event;
	const char *unit;
	enum pull_grouping grouping;
	int64_t step; /* 0 for a stream without times */
	bool list;
};

/*
 * The condition on the table `samples`, which the caller frees. It leaves out what has outlived
 * `retention` days, whether or not the server has deleted it yet.
 */
char *pull_query_condition(const struct pull_query *query, unsigned retention);
