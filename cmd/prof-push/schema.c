#include "schema.h"

#include <stdlib.h>

#include "base/cli.h"
#include "clickhouse/row_binary.h"
#include "clickhouse/store.h"

enum { DEFAULT_RETENTION_DAYS = 30 };

struct table_definition {
	const char *name;
	const char *columns[32]; /* besides `id` and `pushed`, which all have */
	const char *version;	 /* of rows with equal keys, that with the highest is kept */
	const char *key;
	const char *shard_key; /* equal for all copies of a row, so that one shard has them all */
	unsigned granularity;  /* the rows that a lookup by key has to read */
	unsigned extra_days;   /* stacks and frames must outlive the samples that refer to them */
};

static const struct table_definition tables[] = {
	{ "frames",
	  { "name String",
	    "kind Enum8('native' = 0, 'kernel' = 1, 'jit' = 2, 'script' = 3, 'marker' = 4)",
	    "flags UInt8", "address UInt64", "function_start UInt64", "module String",
	    "module_flags UInt8", "build_id String", "file_size UInt64", "file_time Int64",
	    "segments Array(UInt64)", "functions Array(String)", "linkage_names Array(String)",
	    "files Array(String)", "lines Array(UInt32)", "start_lines Array(UInt32)" },
	  .version = "pushed",
	  .key = "id",
	  .shard_key = "id",
	  .granularity = 256,
	  .extra_days = 2 },
	{ "stacks",
	  { "frames Array(UInt64)" },
	  .version = "pushed",
	  .key = "id",
	  .shard_key = "id",
	  .granularity = 256,
	  .extra_days = 2 },
	{ "samples",
	  { "version UInt64",
	    "service String",
	    "time DateTime",
	    "last DateTime",
	    "recording UInt64",
	    "host String",
	    "pid Int32",
	    "backend String",
	    "rate UInt64",
	    "period UInt64",
	    "partial UInt8",
	    "context UInt64",
	    "unit String",
	    "mode Enum8('unknown' = 0, 'cpu' = 1, 'wall' = 2)",
	    "event String",
	    "thread String",
	    "state Enum8('unknown' = 0, 'running' = 1, 'runnable' = 2, 'blocked' = 3)",
	    "syscall String",
	    "flags UInt8",
	    "label_keys Array(String)",
	    "label_values Array(String)",
	    "samples UInt64",
	    "weight UInt64",
	    "stacks Array(UInt64)",
	    "counts Array(UInt64)",
	    "weights Array(UInt64)" },
	  .version = "version",
	  .key = "(service, time, id)",
	  /* Most files then make one insert on one shard, however many shards there are. */
	  .shard_key = "intHash64(recording + intDiv(toUInt32(time), 600))",
	  .granularity = 1024 },
};

/* What is to be made on a server. */
struct schema_plan {
	const char *cluster; /* as an SQL literal; NULL for a single server */
	uint16_t retention;
	bool is_new_retention;
	bool is_modern;
};

/* In a cluster, the plain names are those of the Distributed tables. */
static const char *local_suffix(bool is_cluster)
{
	return is_cluster ? "_local" : "";
}

static struct error *select_number(struct clickhouse *client, const char *query, uint64_t *number)
{
	SCOPED(buffer) answer = { 0 };

	TRY(clickhouse_select(client, &answer, "SELECT toUInt64((%s))", query));
	struct cursor row = cursor_over(answer.bytes, answer.size);
	*number = cursor_u64(&row);
	return row_binary_check(&row);
}

static struct error *create_table(struct clickhouse *client, const struct schema_plan *plan,
				  const struct table_definition *table)
{
	const char *database = clickhouse_database(client);
	const char *codec = plan->is_modern ? " CODEC(ZSTD)" : "";
	AUTO_FREE char *local =
		text_format("%s.%s%s", database, table->name, local_suffix(plan->cluster));
	SCOPED(buffer) columns = { 0 };

	for (const char *const *column = table->columns; *column; column++)
		buffer_printf(&columns, ", %s%s", *column, codec);
	TRY(clickhouse_execute(client,
			       "CREATE TABLE IF NOT EXISTS %s (id UInt64, pushed Date%s) "
			       "ENGINE = ReplacingMergeTree(%s) PARTITION BY pushed ORDER BY %s "
			       "SETTINGS index_granularity = %u%s",
			       local, buffer_text(&columns), table->version, table->key,
			       table->granularity,
			       plan->is_modern ? ", ttl_only_drop_parts = 1, fsync_after_insert = 1"
						 ", fsync_part_directory = 1" :
						 ""));
	if (plan->is_modern && plan->is_new_retention)
		TRY(clickhouse_execute(client, "ALTER TABLE %s MODIFY TTL pushed + %u", local,
				       plan->retention + table->extra_days + 1));
	if (!plan->cluster)
		return NULL;
	return clickhouse_execute(client,
				  "CREATE TABLE IF NOT EXISTS %s.%s AS %s "
				  "ENGINE = Distributed(%s, '%s', '%s_local', %s)",
				  database, table->name, local, plan->cluster, database,
				  table->name, table->shard_key);
}

static struct error *create_view(struct clickhouse *client, const struct schema_plan *plan)
{
	const char *database = clickhouse_database(client);

	TRY(clickhouse_execute(client, "DROP TABLE IF EXISTS %s.store", database));
	return clickhouse_execute(
		client,
		"CREATE VIEW %s.store AS SELECT toUInt8(%d) AS version, toUInt16(%u) AS retention, "
		"toUInt32(%u) AS created, %s AS cluster",
		database, STORE_VERSION, plan->retention,
		(uint32_t)(clock_read(CLOCK_REALTIME) / MILLISECOND),
		plan->cluster ? plan->cluster : "''");
}

static struct error *check_cluster(struct clickhouse *client, const char *name, const char *literal)
{
	AUTO_FREE char *query =
		text_format("SELECT count() FROM system.clusters WHERE cluster = %s", literal);
	uint64_t servers;

	TRY(select_number(client, query, &servers));
	if (servers == 0)
		return error_advise(error_create("the server knows no cluster named '%s'", name),
				    "See remote_servers in its configuration.");
	return NULL;
}

/* ON CLUSTER would need ZooKeeper, so each server is asked for its own tables. */
static void remind_of_other_servers(struct clickhouse *client, const struct schema_plan *plan)
{
	SCOPED(buffer) answer = { 0 };
	AUTO(error) error = clickhouse_select(
		client, &answer, "SELECT 1 FROM cluster(%s, '%s', 'store') WHERE retention != %u",
		plan->cluster, clickhouse_database(client), plan->retention);

	if (error || answer.size)
		cli_notice("this server is ready; run the same on the cluster's other servers");
}

struct error *schema_create(struct clickhouse *client, const char *cluster, uint16_t retention)
{
	struct store_info existing = { .retention = DEFAULT_RETENTION_DAYS };
	AUTO(error) absence = store_read_info(client, &existing);
	SCOPED(buffer) literal = { 0 };
	uint64_t release;

	if (absence && absence->code != CLICKHOUSE_NOT_FOUND)
		return TAKE(absence);
	if (!absence && cluster && strcmp(cluster, existing.cluster) != 0)
		return error_advise(
			error_create("the tables exist, but not for the cluster '%s'", cluster),
			"Choose another --database.");
	cluster = cluster ? cluster : existing.cluster;
	sql_add_string(&literal, cluster);
	if (*cluster)
		TRY(check_cluster(client, cluster, buffer_text(&literal)));
	TRY(select_number(client, "SELECT " RELEASE_SQL, &release));

	const struct schema_plan plan = {
		.cluster = *cluster ? buffer_text(&literal) : NULL,
		.retention = retention ? retention : existing.retention,
		.is_new_retention = absence || (retention && retention != existing.retention),
		.is_modern = release >= FIRST_MODERN_RELEASE,
	};
	TRY(clickhouse_execute(client, "CREATE DATABASE IF NOT EXISTS %s",
			       clickhouse_database(client)));
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		TRY(create_table(client, &plan, &tables[i]));
	if (plan.is_new_retention)
		TRY(create_view(client, &plan));
	if (plan.cluster)
		remind_of_other_servers(client, &plan);
	if (!plan.is_modern)
		cli_notice("this server is too old to expire data itself: run --expire every day");
	return NULL;
}

static struct error *expire_table(struct clickhouse *client, const struct store_info *store,
				  const struct table_definition *table)
{
	const char *database = clickhouse_database(client);
	const char *suffix = local_suffix(store->cluster[0]);
	SCOPED(buffer) answer = { 0 };

	TRY(clickhouse_select(client, &answer,
			      "SELECT DISTINCT toYYYYMMDD(pushed) FROM %s.%s%s "
			      "WHERE pushed < today() - %u",
			      database, table->name, suffix, store->retention + table->extra_days));
	struct cursor days = cursor_over(answer.bytes, answer.size);
	while (cursor_left(&days)) {
		uint32_t day = cursor_u32(&days);

		TRY(row_binary_check(&days));
		TRY(clickhouse_execute(client, "ALTER TABLE %s.%s%s DROP PARTITION ID '%u'",
				       database, table->name, suffix, day));
	}
	return NULL;
}

struct error *schema_expire(struct clickhouse *client)
{
	struct store_info store;

	TRY(store_read_info(client, &store));
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		TRY(expire_table(client, &store, &tables[i]));
	return NULL;
}
