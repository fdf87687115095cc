/* The columns and keys of the tables in profpipe-clickhouse(5). */
#pragma once

struct table_definition {
	const char *name;
	const char *columns[32]; /* besides `id` and `pushed`, which all have */
	const char *version;	 /* of rows with equal keys, that with the highest is kept */
	const char *key;
	const char *shard_key; /* equal for all copies of a row, so that one shard has them all */
	unsigned granularity;  /* the rows that a lookup by key has to read */
	unsigned extra_days;   /* stacks and frames must outlive the samples that refer to them */
};

enum { TABLE_COUNT = 3 };

extern const struct table_definition table_definitions[TABLE_COUNT];
