#include "schema.h"

#include <stdlib.h>

#include "base/cli.h"
#include "clickhouse/store.h"
#include "cluster.h"
#include "tables.h"

enum { DEFAULT_RETENTION_DAYS = 30 };

/* A table has this after its name while its rows move into a replicated one. */
#define UNREPLICATED "_unreplicated"

/* What is to be made on a server. */
struct schema_plan {
	const struct cluster *cluster; /* NULL for a single server */
	uint16_t retention;
	bool is_new_retention;
	bool is_modern;
};

/* In a cluster, the plain names are those of the Distributed tables. The caller frees it. */
static char *local_name(const struct table_definition *table, bool is_cluster)
{
	return text_format("%s%s", table->name, is_cluster ? "_local" : "");
}

static struct error *create_local_table(struct clickhouse *client, const struct schema_plan *plan,
					const struct table_definition *table, const char *name)
{
	const char *database = clickhouse_database(client);
	unsigned days = plan->retention + table->extra_days + 1;
	SCOPED(buffer) definition = { 0 };
	uint64_t exists;

	TRY(clickhouse_select_number(
		client, &exists,
		"SELECT count() FROM system.tables WHERE database = '%s' AND name = '%s'", database,
		name));
	if (exists && plan->is_modern && plan->is_new_retention)
		return clickhouse_execute(client, "ALTER TABLE %s.%s MODIFY TTL pushed + %u",
					  database, name, days);
	buffer_add_text(&definition, "(id UInt64, pushed Date");
	for (const char *const *column = table->columns; *column; column++)
		buffer_printf(&definition, ", %s%s", *column,
			      plan->is_modern ? " CODEC(ZSTD)" : "");
	buffer_add_text(&definition, ") ENGINE = ");
	cluster_add_engine(&definition, plan->cluster, database, table->name, table->version);
	buffer_printf(&definition, " PARTITION BY pushed ORDER BY %s", table->key);
	if (plan->is_modern)
		buffer_printf(&definition, " TTL pushed + %u", days);
	buffer_printf(&definition, " SETTINGS index_granularity = %u", table->granularity);
	if (plan->is_modern)
		buffer_add_text(&definition, ", ttl_only_drop_parts = 1, fsync_after_insert = 1, "
					     "fsync_part_directory = 1");
	return clickhouse_execute(client, "CREATE TABLE IF NOT EXISTS %s.%s %s", database, name,
				  buffer_text(&definition));
}

/* Drops the days of `table` that meet `condition`, after copying each to `copy_to`, if given. */
static struct error *drop_days(struct clickhouse *client, const char *table, const char *condition,
			       const char *copy_to)
{
	const char *database = clickhouse_database(client);
	SCOPED(buffer) answer = { 0 };

	TRY(clickhouse_select(client, &answer,
			      "SELECT DISTINCT toYYYYMMDD(pushed), pushed FROM %s.%s WHERE %s",
			      database, table, condition));
	for (struct cursor days = cursor_over(answer.bytes, answer.size); cursor_left(&days);) {
		uint32_t partition = cursor_u32(&days);
		uint16_t day = cursor_u16(&days);

		TRY(row_binary_check(&days));
		if (copy_to)
			TRY(clickhouse_execute(client,
					       "INSERT INTO %s.%s SELECT * FROM %s.%s "
					       "WHERE pushed = toDate(%u)",
					       database, copy_to, database, table, day));
		TRY(clickhouse_execute(client, "ALTER TABLE %s.%s DROP PARTITION ID '%u'", database,
				       table, partition));
	}
	return NULL;
}

/* Any step may be repeated after a failure, since rows that are copied twice count once. */
static struct error *create_replicated_table(struct clickhouse *client,
					     const struct schema_plan *plan,
					     const struct table_definition *table, const char *name)
{
	const char *database = clickhouse_database(client);
	AUTO_FREE char *old_name = text_format("%s" UNREPLICATED, table->name);
	bool is_unreplicated;

	TRY(cluster_has_unreplicated_table(client, name, &is_unreplicated));
	if (is_unreplicated)
		TRY(clickhouse_execute(client, "RENAME TABLE %s.%s TO %s.%s", database, name,
				       database, old_name));
	TRY(create_local_table(client, plan, table, name));
	TRY(cluster_has_unreplicated_table(client, old_name, &is_unreplicated));
	if (!is_unreplicated)
		return NULL;
	cli_notice("moving this server's %s into a replicated table", table->name);
	TRY(drop_days(client, old_name, "1", name));
	return clickhouse_execute(client, "DROP TABLE %s.%s", database, old_name);
}

static struct error *create_table(struct clickhouse *client, const struct schema_plan *plan,
				  const struct table_definition *table)
{
	AUTO_FREE char *name = local_name(table, plan->cluster);

	if (!plan->cluster)
		return create_local_table(client, plan, table, name);
	TRY(plan->cluster->is_replicated ? create_replicated_table(client, plan, table, name) :
					   create_local_table(client, plan, table, name));
	return cluster_distribute(client, plan->cluster, table->name, table->shard_key);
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
		plan->cluster ? plan->cluster->literal : "''");
}

/* ON CLUSTER would need ZooKeeper, so each server is asked for its own tables. */
static void remind_of_other_servers(struct clickhouse *client, const struct schema_plan *plan)
{
	SCOPED(buffer) answer = { 0 };
	AUTO(error) error = clickhouse_select(
		client, &answer, "SELECT 1 FROM cluster(%s, '%s', 'store') WHERE retention != %u",
		plan->cluster->literal, clickhouse_database(client), plan->retention);

	if (error || answer.size)
		cli_notice("this server is ready; run the same on the cluster's other servers");
}

static struct error *carry_out(struct clickhouse *client, const struct schema_plan *plan)
{
	TRY(clickhouse_execute(client, "CREATE DATABASE IF NOT EXISTS %s",
			       clickhouse_database(client)));
	if (plan->cluster)
		TRY(cluster_prepare(client, plan->cluster));
	for (size_t i = 0; i < TABLE_COUNT; i++)
		TRY(create_table(client, plan, &table_definitions[i]));
	if (plan->is_new_retention)
		TRY(create_view(client, plan));
	if (plan->cluster) {
		TRY(cluster_enrol(client, plan->cluster));
		remind_of_other_servers(client, plan);
	}
	if (!plan->is_modern)
		cli_notice("this server is too old to expire data itself: run --expire every day");
	return NULL;
}

struct error *schema_create(struct clickhouse *client, const struct push_options *options)
{
	struct store_info existing = { .retention = DEFAULT_RETENTION_DAYS };
	AUTO(error) absence = store_read_info(client, &existing);
	const char *name = options->cluster ? options->cluster : existing.cluster;
	uint16_t retention = (uint16_t)(options->retention / DAY);
	uint64_t release = existing.release;
	SCOPED(cluster) cluster = { 0 };

	if (absence && absence->code != CLICKHOUSE_NOT_FOUND)
		return TAKE(absence);
	if (!absence && strcmp(name, existing.cluster) != 0)
		return error_advise(
			error_create("the tables exist, but not for the cluster '%s'", name),
			"Choose another --database.");
	if (*name)
		TRY(cluster_read(client, name, options->mirrored, &cluster));
	if (!release)
		TRY(clickhouse_select_number(client, &release, "SELECT toUInt64(" RELEASE_SQL ")"));

	const struct schema_plan plan = {
		.cluster = *name ? &cluster : NULL,
		.retention = retention ? retention : existing.retention,
		.is_new_retention = absence || (retention && retention != existing.retention),
		.is_modern = release >= FIRST_MODERN_RELEASE,
	};
	return carry_out(client, &plan);
}

struct error *schema_expire(struct clickhouse *client)
{
	struct store_info store;

	TRY(store_read_info(client, &store));
	for (size_t i = 0; i < TABLE_COUNT; i++) {
		const struct table_definition *table = &table_definitions[i];
		AUTO_FREE char *name = local_name(table, store.cluster[0]);
		AUTO_FREE char *is_old =
			text_format("pushed < today() - %u", store.retention + table->extra_days);

		TRY(drop_days(client, name, is_old, NULL));
	}
	return NULL;
}
