/*
 * A server's place in its cluster, and what follows from that for the tables. The table `members`
 * lists the servers whose rows every replica of their shard can see; prof-pull checks it.
 */
#pragma once

#include "clickhouse/client.h"

struct cluster {
	char *literal;	    /* its name, in SQL */
	uint64_t servers;   /* of all shards */
	uint32_t shard;	    /* of this server, from 1; 0 if it only passes queries on */
	char *server;	    /* a new name for it as a replica, in SQL */
	bool is_replicated; /* an insert reaches one replica, whose table copies it */
};

/* `is_mirrored` is the user's word that an insert reaches every replica. */
MUST_CHECK struct error *cluster_read(struct clickhouse *client, const char *name, bool is_mirrored,
				      struct cluster *cluster);
void cluster_deinit(struct cluster *cluster);

/* Appends a ReplacingMergeTree, which is a replicated one if need be. `cluster` may be NULL. */
void cluster_add_engine(struct buffer *sql, const struct cluster *cluster, const char *database,
			const char *table, const char *version);

/* Call before any table is made or changed. It fails if the server cannot replicate. */
MUST_CHECK struct error *cluster_prepare(struct clickhouse *client, const struct cluster *cluster);

/* Makes the Distributed table `name` over `name`_local. */
MUST_CHECK struct error *cluster_distribute(struct clickhouse *client,
					    const struct cluster *cluster, const char *name,
					    const char *shard_key);

/* Puts this server in `members`. Call once its tables are ready. */
MUST_CHECK struct error *cluster_enrol(struct clickhouse *client, const struct cluster *cluster);

MUST_CHECK struct error *cluster_has_unreplicated_table(struct clickhouse *client, const char *name,
							bool *result);

/* Tells the client how many replicas its inserts are to wait for. */
MUST_CHECK struct error *cluster_count_replicas(struct clickhouse *client);
