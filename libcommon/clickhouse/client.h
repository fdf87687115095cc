/* Statements over ClickHouse's HTTP interface. */
#pragma once

#include "base/options.h"
#include "clickhouse/http.h"
#include "clickhouse/row_binary.h"
#include "clickhouse/settings.h"

struct clickhouse_address {
	const char *url;
	const char *database;
	const char *ca_file; /* or NULL for the system's certificates */
};

/* The rows of an option table that fill the `address` member of `type`. */
/* clang-format off */
#define CLICKHOUSE_OPTIONS(type) \
	{ "url", 0, "URL", option_text, offsetof(type, address.url), \
	  .help = "the HTTP interface of a ClickHouse server" }, \
	{ "database", 0, "NAME", option_text, offsetof(type, address.database), \
	  .help = "the database that holds the tables", "profpipe" }, \
	{ "cacert", 0, "FILE", option_text, offsetof(type, address.ca_file), \
	  .help = "trust the certificates in this file" }
/* clang-format on */

struct clickhouse;

/* As http_client_open(). The address must outlive the client. */
MUST_CHECK struct error *clickhouse_open(const struct clickhouse_address *address,
					 struct clickhouse **result);

void clickhouse_destroy(struct clickhouse *client);
DEFINE_AUTO(clickhouse);

/* A plain identifier, which needs no quoting. */
const char *clickhouse_database(const struct clickhouse *client);

/* Says whether later requests need the settings FOR_CLUSTER, or those FOR_FRESH_REPLICAS. */
void clickhouse_set_use(struct clickhouse *client, enum setting_use use, bool is_on);

/* From now on an insert waits until this many replicas have it, or as many as are up. */
void clickhouse_set_replicas(struct clickhouse *client, unsigned replicas);

/* Whether the server has refused to let this user change an optional setting. */
bool clickhouse_is_forbidden(const struct clickhouse *client, const char *setting);

/* What the server answered to the last request. */
enum clickhouse_exception clickhouse_last_exception(const struct clickhouse *client);

/* Runs a statement that has no answer. */
MUST_CHECK struct error *clickhouse_execute(struct clickhouse *client, const char *format, ...)
	PRINTF_LIKE(2);

/* Replaces `answer` with the whole result, from every shard, in RowBinary. */
MUST_CHECK struct error *clickhouse_select(struct clickhouse *client, struct buffer *answer,
					   const char *format, ...) PRINTF_LIKE(3);

/* For a query that gives one UInt64. If it gives no row, the number is 0. */
MUST_CHECK struct error *clickhouse_select_number(struct clickhouse *client, uint64_t *number,
						  const char *format, ...) PRINTF_LIKE(3);

/*
 * Inserts the rows, compressed, in as many requests as a proxy's limit needs. Succeeds only once
 * every shard has stored its share. After an error, any of the rows may have been stored.
 */
MUST_CHECK struct error *clickhouse_insert(struct clickhouse *client, const struct row_list *rows);

/* The same in one request, of which a shard stores all or nothing, or CLICKHOUSE_TOO_LARGE. */
MUST_CHECK struct error *clickhouse_insert_at_once(struct clickhouse *client,
						   const struct row_list *rows);

/* Appends `text` as an SQL string literal, in which no byte can be taken for syntax. */
void sql_add_string(struct buffer *sql, const char *text);

/* That literal alone. The caller frees it. */
char *sql_string(const char *text);
