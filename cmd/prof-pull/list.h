/* The table that --list prints. */
#pragma once

#include "base/cursor.h"
#include "base/output.h"
#include "clickhouse/client.h"

/* Lists the rows of the table `samples` that meet `condition`. */
MUST_CHECK struct error *list_store(struct clickhouse *client, const char *condition,
				    struct output *output);

/* Appends the table for the server's answer. */
MUST_CHECK struct error *list_format(struct cursor rows, struct buffer *text);
