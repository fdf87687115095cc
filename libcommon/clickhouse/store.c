#include "clickhouse/store.h"

#include "clickhouse/row_binary.h"

struct error *store_read_info(struct clickhouse *client, struct store_info *info)
{
	SCOPED(buffer) answer = { 0 };
	struct error *error =
		clickhouse_select(client, &answer,
				  "SELECT version, " RELEASE_SQL
				  ", retention, today(), created, cluster FROM %s.store",
				  clickhouse_database(client));

	if (error && error->code == CLICKHOUSE_NOT_FOUND)
		return error_advise(error, "Make the tables with prof-push --init.");
	TRY(error);

	struct cursor row = cursor_over(answer.bytes, answer.size);
	uint8_t version = cursor_u8(&row);
	uint16_t release = cursor_u16(&row);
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
	if (release >= FIRST_MODERN_RELEASE)
		clickhouse_use_modern_settings(client);
	return NULL;
}
