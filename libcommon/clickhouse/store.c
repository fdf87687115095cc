#include "clickhouse/store.h"

#include <inttypes.h>

#include "base/clock.h"

static struct error *select_info(struct clickhouse *client, const char *release, const char *today,
				 struct buffer *answer)
{
	return clickhouse_select(
		client, answer, "SELECT version, %s, retention, %s, created, cluster FROM %s.store",
		release, today, clickhouse_database(client));
}

/* A query cache that the user may not turn off refuses to tell the date, so we use our own. */
static struct error *ask(struct clickhouse *client, struct buffer *answer)
{
	struct error *error = select_info(client, RELEASE_SQL, "today()", answer);

	if (clickhouse_last_exception(client) !=
	    EXCEPTION_QUERY_CACHE_USED_WITH_NONDETERMINISTIC_FUNCTIONS)
		return error;
	error_destroy(error);
	AUTO_FREE char *today =
		text_format("toDate(toDateTime(%" PRId64 "))", clock_read(CLOCK_REALTIME) / SECOND);
	return select_info(client, "toUInt16(0)", today, answer);
}

struct error *store_read_info(struct clickhouse *client, struct store_info *info)
{
	SCOPED(buffer) answer = { 0 };
	struct error *error = ask(client, &answer);

	if (error && error->code == CLICKHOUSE_NOT_FOUND)
		return error_advise(error, "Make the tables with prof-push --init.");
	TRY(error);

	struct cursor row = cursor_over(answer.bytes, answer.size);
	uint8_t version = cursor_u8(&row);
	info->release = cursor_u16(&row);
	info->retention = cursor_u16(&row);
	info->today = cursor_u16(&row);
	info->created = cursor_u32(&row);
	size_t size = row_binary_length(&row, MAX_CLUSTER_NAME_SIZE);
	cursor_copy(&row, size, info->cluster);
	info->cluster[size] = '\0';
	if (cursor_left(&row))
		cursor_fail(&row);
	TRY(row_binary_check(&row));
	if (version != STORE_VERSION)
		return error_advise(error_create("the tables are of version %d, not %d", version,
						 STORE_VERSION),
				    "Use the release of profpipe that made them.");
	clickhouse_set_use(client, FOR_CLUSTER, size > 0);
	return NULL;
}
