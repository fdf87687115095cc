/* Statements over ClickHouse's HTTP interface. */
#pragma once

#include <errno.h>
#include <stdbool.h>

#include "base/buffer.h"
#include "base/options.h"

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

/* The codes of the errors that callers tell apart. */
enum {
	CLICKHOUSE_UNAVAILABLE = EAGAIN, /* a server is away or busy, so a later try may succeed */
	CLICKHOUSE_NOT_FOUND = ENXIO,	 /* there is no such database or table */
	CLICKHOUSE_REJECTED = EBADMSG,	 /* the request itself is malformed or too large */
};

struct clickhouse;

/*
 * Connects only when the first statement is sent. Credentials come from CLICKHOUSE_USER and
 * CLICKHOUSE_PASSWORD, or else from netrc; a URL that holds any is an error. The address must
 * outlive the client.
 */
MUST_CHECK struct error *clickhouse_open(const struct clickhouse_address *address,
					 struct clickhouse **result);

void clickhouse_destroy(struct clickhouse *client);
DEFINE_AUTO(clickhouse);

/* A plain identifier, which needs no quoting. */
const char *clickhouse_database(const struct clickhouse *client);

/* From now on, also overrides those settings that an old server would refuse as unknown. */
void clickhouse_use_modern_settings(struct clickhouse *client);

/* Runs a statement that has no answer. */
MUST_CHECK struct error *clickhouse_execute(struct clickhouse *client, const char *format, ...)
	PRINTF_LIKE(2);

/* Replaces `answer` with the whole result, from every shard, in RowBinary. */
MUST_CHECK struct error *clickhouse_select(struct clickhouse *client, struct buffer *answer,
					   const char *format, ...) PRINTF_LIKE(3);

/*
 * Inserts RowBinary `rows`, if there are any, into a table of the database. Succeeds only once
 * every shard has stored its share. After an error, any of the rows may have been stored.
 */
MUST_CHECK struct error *clickhouse_insert(struct clickhouse *client, const char *table,
					   const char *columns, const struct buffer *rows);

/* Appends `text` as an SQL string literal, in which no byte can be taken for syntax. */
void sql_add_string(struct buffer *sql, const char *text);
