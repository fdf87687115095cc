/* What the command line asks of prof-pull, and its spelling in SQL. */
#pragma once

#include "clickhouse/store.h"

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
 * Conditions on the table `samples`. They leave out what has outlived the retention, whether or not
 * the server has deleted it yet.
 */
struct pull_selection {
	char *condition; /* all that the query asks */
	char *scope;	 /* only its services, and that a row does not end before --since */
};

struct pull_selection pull_selection_init(const struct pull_query *query,
					  const struct store_info *store);
void pull_selection_deinit(struct pull_selection *selection);

/*
 * The selection's condition, narrowed to one snapshot of each recording: the last, or the
 * `largest`. A process that is in several of those is taken from one, by the same rule. The caller
 * frees it.
 */
char *pull_selection_of_snapshots(const struct pull_selection *selection,
				  const struct pull_query *query, const char *database,
				  bool largest);

/*
 * Returns an error if the server has no row of one of the query's services. `has_matches` says
 * whether the query has selected any.
 */
MUST_CHECK struct error *pull_query_check_services(struct clickhouse *client,
						   const struct pull_query *query,
						   bool has_matches);
