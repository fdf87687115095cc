#include "clickhouse/settings.h"

#include <ctype.h>

static const struct setting settings[] = {
	{ SETTING_QUERY_CACHE, "0", .uses = FOR_SELECT, .is_optional = true },
	{ "limit", "0", .uses = FOR_SELECT },
	{ "offset", "0", .uses = FOR_SELECT },
	{ "read_overflow_mode", "throw", .uses = FOR_SELECT },
	{ "read_overflow_mode_leaf", "throw", .uses = FOR_SELECT },
	{ "result_overflow_mode", "throw", .uses = FOR_SELECT },
	{ "group_by_overflow_mode", "throw", .uses = FOR_SELECT },
	{ "distinct_overflow_mode", "throw", .uses = FOR_SELECT },
	{ "sort_overflow_mode", "throw", .uses = FOR_SELECT },
	{ "timeout_overflow_mode", "throw", .uses = FOR_SELECT },
	{ "timeout_overflow_mode_leaf", "throw", .uses = FOR_SELECT },
	{ "do_not_merge_across_partitions_select_final", "0", .uses = FOR_SELECT },
	{ "aggregate_functions_null_for_empty", "0", .uses = FOR_SELECT },
	{ "force_index_by_date", "0", .uses = FOR_SELECT, .is_optional = true },
	{ "force_primary_key", "0", .uses = FOR_SELECT, .is_optional = true },
	{ "skip_unavailable_shards", "0", .uses = FOR_SELECT | FOR_CLUSTER },
	{ "distributed_group_by_no_merge", "0", .uses = FOR_SELECT | FOR_CLUSTER },
	{ "select_sequential_consistency", "0", .uses = FOR_SELECT | FOR_FRESH_REPLICAS },
	{ "max_replica_delay_for_distributed_queries", "1", .uses = FOR_SELECT | FOR_FRESH_REPLICAS,
	  .is_optional = true },
	{ SETTING_STALE_REPLICAS, "0", .uses = FOR_SELECT | FOR_FRESH_REPLICAS,
	  .is_optional = true },

	/* The zstd frame within the block has a checksum of its own. */
	{ "http_native_compression_disable_checksumming_on_decompress", "1", .uses = FOR_INSERT },
	{ "wait_for_async_insert", "1", .uses = FOR_INSERT },
	{ "input_format_allow_errors_num", "0", .uses = FOR_INSERT },
	{ "input_format_allow_errors_ratio", "0", .uses = FOR_INSERT },
	/* The server would drop a repeated insert, even if it has lost the first. */
	{ "insert_deduplicate", "0", .uses = FOR_INSERT },
	{ "deduplicate_insert", "disable", .uses = FOR_INSERT },
	{ "insert_distributed_sync", "1", .uses = FOR_INSERT | FOR_CLUSTER },
	{ "skip_unavailable_shards", "0", .uses = FOR_INSERT | FOR_CLUSTER },

	{ "data_type_default_nullable", "0", .uses = FOR_COMMAND },
	/* A migration drops what it has copied, so it must have read all of it. */
	{ "limit", "0", .uses = FOR_COMMAND },
	{ "offset", "0", .uses = FOR_COMMAND },
	{ "read_overflow_mode", "throw", .uses = FOR_COMMAND },
	{ "timeout_overflow_mode", "throw", .uses = FOR_COMMAND },
};
_Static_assert(COUNT_OF(settings) <= 64, "each has a bit");

uint64_t setting_bit(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(settings); i++)
		if (!strcmp(settings[i].name, name))
			return UINT64_C(1) << i;
	return 0;
}

static bool is_sent(const struct setting *setting, unsigned uses, struct setting_omissions omitted)
{
	return (setting->uses & uses) == setting->uses &&
	       !(setting_bit(setting->name) & (omitted.unknown | omitted.forbidden));
}

void settings_add_parameters(struct buffer *query, unsigned uses, struct setting_omissions omitted)
{
	for (size_t i = 0; i < COUNT_OF(settings); i++)
		if (is_sent(&settings[i], uses, omitted))
			buffer_printf(query, "&%s=%s", settings[i].name, settings[i].value);
}

static bool is_in_word(char letter)
{
	return isalnum((unsigned char)letter) || letter == '_';
}

static bool has_word(const char *text, const char *word)
{
	for (const char *found = text; (found = strstr(found, word)); found++)
		if ((found == text || !is_in_word(found[-1])) && !is_in_word(found[strlen(word)]))
			return true;
	return false;
}

const struct setting *settings_find_named(const char *message, unsigned uses,
					  struct setting_omissions omitted)
{
	for (size_t i = 0; i < COUNT_OF(settings); i++)
		if (is_sent(&settings[i], uses, omitted) && has_word(message, settings[i].name))
			return &settings[i];
	return NULL;
}
