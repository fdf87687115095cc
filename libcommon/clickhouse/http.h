/* One POST to ClickHouse's HTTP interface, and what its answer means. */
#pragma once

#include <errno.h>

#include "base/buffer.h"
#include "base/error.h"

/* The codes of the errors that callers tell apart. */
enum {
	CLICKHOUSE_UNAVAILABLE = EAGAIN, /* a server is away or busy, so a later try may succeed */
	CLICKHOUSE_NOT_FOUND = ENXIO,	 /* there is no such database or table */
	CLICKHOUSE_REJECTED = EBADMSG,	 /* the request itself is malformed */
	CLICKHOUSE_TOO_LARGE = EMSGSIZE, /* a proxy takes only smaller requests */
};

/* ClickHouse's own names and numbers for the exceptions that we act on. */
enum clickhouse_exception {
	EXCEPTION_NONE = 0,
	EXCEPTION_UNKNOWN_SETTING = 115,
	EXCEPTION_READONLY = 164,
	EXCEPTION_NO_ZOOKEEPER = 225,
	EXCEPTION_TOO_FEW_LIVE_REPLICAS = 285,
	EXCEPTION_UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE = 286,
	EXCEPTION_UNKNOWN_STATUS_OF_INSERT = 319,
	EXCEPTION_ALL_REPLICAS_ARE_STALE = 369,
	EXCEPTION_SETTING_CONSTRAINT_VIOLATION = 452,
	EXCEPTION_ACCESS_DENIED = 497,
	EXCEPTION_QUERY_CACHE_USED_WITH_NONDETERMINISTIC_FUNCTIONS = 704,
	EXCEPTION_QUERY_CACHE_USED_WITH_SYSTEM_TABLE = 719,
};

struct http_answer {
	struct buffer *body;
	enum clickhouse_exception exception;
	bool is_hang_up; /* the connection was made, and broke */
};

struct http_client;

/*
 * Connects only for the first request. Credentials come from CLICKHOUSE_USER and
 * CLICKHOUSE_PASSWORD, or else from netrc; a URL that holds any is an error. `ca_file` may be NULL.
 */
MUST_CHECK struct error *http_client_open(const char *url, const char *ca_file,
					  struct http_client **result);

void http_client_destroy(struct http_client *client);
DEFINE_AUTO(http_client);

/* `parameters` are added to those of the URL. Fills `answer`, whose body the caller provides. */
MUST_CHECK struct error *http_post(struct http_client *client, const char *parameters,
				   const struct buffer *body, struct http_answer *answer);

/* An error that quotes the beginning of an answer's body, on one line. */
MUST_CHECK NEVER_NULL struct error *http_quote_answer(long status, struct buffer *body);
