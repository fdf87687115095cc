#!/usr/bin/env bats
# The defaults and the accounts that only a current ClickHouse has change no result.
# shellcheck disable=SC2030,SC2031,SC2034 # each test sets the variables that it or a helper reads

load helpers
load clickhouse

setup_file() {
	local cache='<use_query_cache>1</use_query_cache>'
	local save='<query_cache_nondeterministic_function_handling>save</query_cache_nondeterministic_function_handling>
		<query_cache_system_table_handling>save</query_cache_system_table_handling>'
	add_user cached "$cache"
	add_user cached_saver "$cache$save"
	add_user cached_viewer "$cache<readonly>1</readonly>"
	add_user cached_saving_viewer "$cache$save<readonly>1</readonly>"
	add_user hasty '<async_insert>1</async_insert><wait_for_async_insert>0</wait_for_async_insert>
		<async_insert_busy_timeout_ms>500</async_insert_busy_timeout_ms>
		<async_insert_use_adaptive_busy_timeout>0</async_insert_use_adaptive_busy_timeout>'
	add_user odd '<limit>1</limit><offset>1</offset><final>1</final><extremes>1</extremes>
		<aggregate_functions_null_for_empty>1</aggregate_functions_null_for_empty>
		<empty_result_for_aggregation_by_empty_set>1</empty_result_for_aggregation_by_empty_set>
		<data_type_default_nullable>1</data_type_default_nullable><join_use_nulls>1</join_use_nulls>
		<distributed_group_by_no_merge>1</distributed_group_by_no_merge>
		<force_primary_key>1</force_primary_key><force_index_by_date>1</force_index_by_date>
		<prefer_column_name_to_alias>1</prefer_column_name_to_alias><max_query_size>20000</max_query_size>
		<optimize_move_to_prewhere_if_final>1</optimize_move_to_prewhere_if_final>
		<session_timezone>Pacific/Kiritimati</session_timezone>'
	configure_servers users.d/granted.xml '<users><granted><password/><profile>default</profile>
		<networks><ip>127.0.0.1</ip></networks>
		<grants><query>GRANT SELECT, INSERT ON own.*</query></grants></granted></users>'
}

teardown_file() {
	stop_cluster
}

@test "the query cache changes no result, even where the user may not turn it off" {
	use_fresh_tables
	local number=0
	for user in cached cached_saver cached_viewer cached_saving_viewer; do
		for _ in 1 2; do
			add_recording $((++number))
			CLICKHOUSE_USER=cached push --service web --remove files
			CLICKHOUSE_USER=$user assert_holds web all/*
		done
	done
}

@test "an asynchronous insert is waited for" {
	need_clickhouse
	start_cluster
	DB=single
	add_recording 1
	push --init
	CLICKHOUSE_USER=hasty push --service web files
	assert_holds web all/*
}

@test "a profile full of other defaults changes no table and no result" {
	export CLICKHOUSE_USER=odd
	use_fresh_tables
	synthesize --stacks 3000 --samples 3000 --rate 1 --labels 3 -o a.samples
	push --service web a.samples
	push --service web a.samples
	assert_holds web a.samples
	assert_equal "$(pull --list)" "$(CLICKHOUSE_USER=default pull --list)"
}

@test "an account with rights to the database alone can push and pull" {
	need_clickhouse
	start_cluster
	DB=own
	push --init --cluster fleet
	URL=$URL2 push --init --cluster fleet
	add_recording 1
	export CLICKHOUSE_USER=granted
	push --service web files
	assert_holds web all/*
}

@test "the server expires each table itself, after the retention that was last given" {
	use_fresh_tables
	local days="SELECT extract(engine_full, 'TTL pushed . (\\\\d+)') FROM system.tables
		WHERE database = '$DB' AND name IN ('frames_local', 'samples_local') ORDER BY name"
	assert_equal "$(sql "$days")" $'33\n31'
	push --init --retention 7d
	assert_equal "$(sql "$days")" $'10\n8'
}
