#include "replicas.h"

#include <time.h>

#include "base/clock.h"

#define CATCH_UP_TIME (3 * SECOND)
#define PAUSE (200 * MILLISECOND)

struct cluster_size {
	uint64_t servers; /* 0 if this user may not know */
	uint64_t shards;
};

static struct error *measure_cluster(struct clickhouse *client, const char *name,
				     struct cluster_size *size)
{
	AUTO_FREE char *literal = sql_string(name);
	SCOPED(buffer) answer = { 0 };
	AUTO(error) error = clickhouse_select(
		client, &answer,
		"SELECT count(), uniqExact(shard_num) FROM system.clusters WHERE cluster = %s",
		literal);
	enum clickhouse_exception exception = clickhouse_last_exception(client);

	if (exception == EXCEPTION_ACCESS_DENIED ||
	    exception == EXCEPTION_QUERY_CACHE_USED_WITH_SYSTEM_TABLE)
		return NULL;
	if (error)
		return TAKE(error);

	struct cursor row = cursor_over(answer.bytes, answer.size);
	size->servers = cursor_u64(&row);
	size->shards = cursor_u64(&row);
	return row_binary_check(&row);
}

/* A server is missing from `members` while it may have rows that its shard's others lack. */
static struct error *check_members(struct clickhouse *client, uint64_t servers)
{
	uint64_t is_complete = 0;
	AUTO(error) error = clickhouse_select_number(
		client, &is_complete,
		"SELECT toUInt64(uniqExact(server) >= greatest(%ju, argMax(servers, enrolled))) "
		"FROM %s.members",
		(uintmax_t)MAX(servers, 1), clickhouse_database(client));

	if (error && error->code != CLICKHOUSE_NOT_FOUND)
		return error_advise(TAKE(error), "Each shard needs a server that is up, and each "
						 "server needs prof-push --init.");
	if (is_complete)
		return NULL;
	return error_advise(
		error_create("a replica could answer with only a part of its shard's samples"),
		"Run prof-push --init on each server of the cluster. It keeps the samples, and "
		"has the replicas share them.");
}

/* A user who may not ask for fresh replicas can still see how far behind those are that answer. */
static struct error *read_if_fresh(struct clickhouse *client, replica_reader *read, void *context,
				   bool *is_stale)
{
	struct error *error = read(context);
	uint64_t delay = 0;

	if (!error && clickhouse_is_forbidden(client, SETTING_STALE_REPLICAS))
		error = clickhouse_select_number(
			client, &delay,
			"SELECT max(absolute_delay) FROM %s.replicas WHERE database = '%s'",
			clickhouse_database(client), clickhouse_database(client));
	*is_stale =
		delay > 0 || clickhouse_last_exception(client) == EXCEPTION_ALL_REPLICAS_ARE_STALE;
	if (*is_stale)
		error_destroy(TAKE(error));
	return error;
}

struct error *read_from_replicas(struct clickhouse *client, const struct store_info *store,
				 replica_reader *read, void *context, struct error **partial)
{
	struct cluster_size size = { 0 };

	if (store->cluster[0])
		TRY(measure_cluster(client, store->cluster, &size));
	if (!store->cluster[0] || (size.servers && size.servers == size.shards))
		return read(context);
	TRY(check_members(client, size.servers));

	clickhouse_set_use(client, FOR_FRESH_REPLICAS, true);
	for (int64_t waited = 0; waited < CATCH_UP_TIME; waited += PAUSE) {
		bool is_stale;

		TRY(read_if_fresh(client, read, context, &is_stale));
		if (!is_stale)
			return NULL;
		nanosleep(&(struct timespec){ .tv_nsec = PAUSE }, NULL);
	}
	clickhouse_set_use(client, FOR_FRESH_REPLICAS, false);
	TRY(read(context));
	*partial = error_advise(
		error_create("the result is partial: a replica has yet to copy some rows"),
		"Start the replicas that are down, and pull again.");
	return NULL;
}
