#include "cluster.h"

#include <inttypes.h>
#include <stdlib.h>

void cluster_deinit(struct cluster *cluster)
{
	free(cluster->literal);
	free(cluster->server);
}

/* An old server tells only which shard is its own, so the name of the replica has to be made up. */
static struct error *find_own_place(struct clickhouse *client, struct cluster *cluster)
{
	SCOPED(buffer) answer = { 0 };
	SCOPED(catalog) texts = { 0 };

	TRY(clickhouse_select(client, &answer,
			      "SELECT toUInt32(shard_num), concat(hostName(), '-', hex(rand64())) "
			      "FROM system.clusters WHERE cluster = %s AND is_local "
			      "ORDER BY shard_num LIMIT 1",
			      cluster->literal));
	if (answer.size == 0)
		return NULL;

	struct cursor row = cursor_over(answer.bytes, answer.size);
	cluster->shard = cursor_u32(&row);
	cluster->server = sql_string(row_binary_text(&row, &texts) ?: "");
	return row_binary_check(&row);
}

/* Only newer servers show internal_replication. Replicated tables are right for either value. */
static struct error *decide_replication(struct clickhouse *client, bool is_mirrored,
					struct cluster *cluster)
{
	uint64_t is_shown;
	uint64_t replicas;

	TRY(clickhouse_select_number(client, &is_shown,
				     "SELECT count() FROM system.columns WHERE database = 'system' "
				     "AND table = 'clusters' AND name = 'internal_replication'"));
	if (is_mirrored && !is_shown)
		return NULL;
	TRY(clickhouse_select_number(
		client, &replicas,
		"SELECT count() FROM system.clusters WHERE cluster = %s AND shard_num = %u%s",
		cluster->literal, cluster->shard, is_shown ? " AND internal_replication" : ""));
	cluster->is_replicated = replicas > 1;
	return NULL;
}

struct error *cluster_read(struct clickhouse *client, const char *name, bool is_mirrored,
			   struct cluster *cluster)
{
	cluster->literal = sql_string(name);
	TRY(clickhouse_select_number(client, &cluster->servers,
				     "SELECT count() FROM system.clusters WHERE cluster = %s",
				     cluster->literal));
	if (cluster->servers == 0)
		return error_advise(error_create("the server knows no cluster named '%s'", name),
				    "See remote_servers in its configuration.");
	TRY(find_own_place(client, cluster));
	return decide_replication(client, is_mirrored, cluster);
}

void cluster_add_engine(struct buffer *sql, const struct cluster *cluster, const char *database,
			const char *table, const char *version)
{
	if (!cluster || !cluster->is_replicated) {
		buffer_printf(sql, "ReplacingMergeTree(%s)", version);
		return;
	}
	/* The cluster's name is spliced in without its quotes. */
	buffer_printf(sql,
		      "ReplicatedReplacingMergeTree('/clickhouse/profpipe/%.*s/%u/%s/%s', %s, %s)",
		      (int)strlen(cluster->literal) - 2, cluster->literal + 1, cluster->shard,
		      database, table, cluster->server, version);
}

struct error *cluster_has_unreplicated_table(struct clickhouse *client, const char *name,
					     bool *result)
{
	uint64_t count = 0;
	struct error *error = clickhouse_select_number(
		client, &count,
		"SELECT count() FROM system.tables "
		"WHERE database = '%s' AND name = '%s' AND engine = 'ReplacingMergeTree'",
		clickhouse_database(client), name);

	*result = count > 0;
	return error;
}

struct error *cluster_distribute(struct clickhouse *client, const struct cluster *cluster,
				 const char *name, const char *shard_key)
{
	const char *database = clickhouse_database(client);

	return clickhouse_execute(client,
				  "CREATE TABLE IF NOT EXISTS %s.%s AS %s.%s_local "
				  "ENGINE = Distributed(%s, '%s', '%s_local', %s)",
				  database, name, database, name, cluster->literal, database, name,
				  shard_key);
}

static struct error *create_members(struct clickhouse *client, const struct cluster *cluster,
				    const char *name)
{
	const char *database = clickhouse_database(client);
	SCOPED(buffer) engine = { 0 };

	cluster_add_engine(&engine, cluster, database, "members", "enrolled");
	struct error *error =
		clickhouse_execute(client,
				   "CREATE TABLE IF NOT EXISTS %s.%s "
				   "(server String, servers UInt64, enrolled DateTime) "
				   "ENGINE = %s ORDER BY server",
				   database, name, buffer_text(&engine));

	if (clickhouse_last_exception(client) != EXCEPTION_NO_ZOOKEEPER)
		return error;
	error_destroy(error);
	return error_advise(
		error_create("the cluster has replicas, but no Keeper or ZooKeeper to copy rows "
			     "between them"),
		"Configure one. If the cluster's internal_replication is false, give --mirrored.");
}

/* A list that was made before the shard had replicas goes only once a new one could be made. */
static struct error *prepare_members(struct clickhouse *client, const struct cluster *cluster)
{
	const char *database = clickhouse_database(client);
	bool is_outgrown = false;

	if (cluster->is_replicated)
		TRY(cluster_has_unreplicated_table(client, "members_local", &is_outgrown));
	if (!is_outgrown)
		return create_members(client, cluster, "members_local");
	TRY(create_members(client, cluster, "members_next"));
	TRY(clickhouse_execute(client, "DROP TABLE %s.members_local", database));
	return clickhouse_execute(client, "RENAME TABLE %s.members_next TO %s.members_local",
				  database, database);
}

struct error *cluster_prepare(struct clickhouse *client, const struct cluster *cluster)
{
	const char *database = clickhouse_database(client);

	TRY(prepare_members(client, cluster));
	TRY(cluster_distribute(client, cluster, "members", "servers"));
	TRY(clickhouse_execute(client,
			       "CREATE TABLE IF NOT EXISTS %s.replicas "
			       "(database String, absolute_delay UInt64) "
			       "ENGINE = Distributed(%s, 'system', 'replicas')",
			       database, cluster->literal));
	if (!cluster->is_replicated)
		return NULL;

	uint64_t replicas;
	TRY(clickhouse_select_number(client, &replicas,
				     "SELECT toUInt64(total_replicas) FROM system.replicas "
				     "WHERE database = '%s' AND table = 'members_local'",
				     database));
	clickhouse_set_replicas(client, (unsigned)replicas);
	return NULL;
}

/* Where nothing is replicated, a server has all rows of its shard, and speaks for all of it. */
struct error *cluster_enrol(struct clickhouse *client, const struct cluster *cluster)
{
	const char *database = clickhouse_database(client);
	AUTO_FREE char *servers =
		cluster->is_replicated ?
			text_format("replica_name FROM system.replicas "
				    "WHERE database = '%s' AND table = 'members_local'",
				    database) :
			text_format("concat(host_name, ':', toString(port)) FROM system.clusters "
				    "WHERE cluster = %s AND shard_num = %u",
				    cluster->literal, cluster->shard);

	return clickhouse_execute(client,
				  "INSERT INTO %s.members_local (servers, enrolled, server) "
				  "SELECT %" PRIu64 ", now(), %s",
				  database, cluster->servers, servers);
}

struct error *cluster_count_replicas(struct clickhouse *client)
{
	uint64_t replicas = 0;
	struct error *error = clickhouse_select_number(
		client, &replicas, "SELECT uniqExact(server) FROM %s.members_local",
		clickhouse_database(client));

	/* Tables without `members` are not replicated. */
	if (error && error->code != CLICKHOUSE_NOT_FOUND)
		return error;
	error_destroy(error);
	clickhouse_set_replicas(client, (unsigned)replicas);
	return NULL;
}
