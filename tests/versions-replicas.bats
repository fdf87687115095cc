#!/usr/bin/env bats
# Two shards of two replicas each, with a real ZooKeeper: 1 and 3 are one shard, 2 and 4 the other.
# shellcheck disable=SC2030,SC2031 # each test sets the variables that it reads

load helpers
load clickhouse

ZOOKEEPER=/usr/share/java/zookeeper.jar

start_zookeeper() {
	need java
	need_clickhouse
	[[ -e $ZOOKEEPER ]] || lacking 'libzookeeper-java is not installed'
	cd "$BATS_FILE_TMPDIR" || return
	python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])' >keeper.port
	printf '%s\n' clientPortAddress=127.0.0.1 "clientPort=$(<keeper.port)" dataDir=keeper tickTime=250 \
		maxSessionTimeout=60000 forceSync=no admin.enableServer=false >keeper.cfg
	java -XX:TieredStopAtLevel=1 -Djava.net.preferIPv4Stack=true -Dzookeeper.jmx.log4j.disable=true \
		-cp "$ZOOKEEPER:/usr/share/java/metrics-core.jar:/usr/share/java/snappy-java.jar" \
		org.apache.zookeeper.server.ZooKeeperServerMain keeper.cfg </dev/null >keeper.log 2>&1 3>&- &
	echo $! >keeper.pid
	wait_until eval "(: </dev/tcp/127.0.0.1/$(<keeper.port)) 2>/dev/null"
}

setup_file() {
	prepare start_zookeeper
	KEEPER_PORT=$(cat "$BATS_FILE_TMPDIR/keeper.port" 2>/dev/null || true)
	export KEEPER_PORT
	# A killed replica counts as alive until its session has expired.
	configure_servers config.d/session.xml '<zookeeper><session_timeout_ms>5000</session_timeout_ms>
		<operation_timeout_ms>4000</operation_timeout_ms></zookeeper>'
	add_user viewer '<readonly>1</readonly>'
}

teardown_file() {
	stop_cluster
	[[ ! -s $BATS_FILE_TMPDIR/keeper.pid ]] || kill -KILL "$(<"$BATS_FILE_TMPDIR/keeper.pid")"
}

# on SERVER COMMAND...
on() {
	URL=$(<"$BATS_FILE_TMPDIR/cluster/$1/url") "${@:2}"
}

use_replicated_tables() {
	use_fresh_tables
	on 3 push --init --cluster fleet
	on 4 push --init --cluster fleet
}

# While replicas come and go a pull may fail or be partial. What it calls whole must be whole.
assert_holds_once_whole() {
	wait_until pull --service web -o whole.samples 2>>pulls.log
	fold_both_ways whole.samples | diff - <(fold_both_ways "$@")
}

@test "what any replica has taken, every replica gives at once" {
	use_replicated_tables
	assert_equal "$(sql "SELECT DISTINCT engine FROM system.tables WHERE database = '$DB' AND name LIKE '%local'")" \
		ReplicatedReplacingMergeTree
	for server in 1 2 3 4; do
		add_recording $server
		on $server push --service web --remove files
		on $((server % 4 + 1)) assert_holds_once_whole all/*
	done
	CLICKHOUSE_USER=viewer assert_holds_once_whole all/*
	on 3 push --expire
}

@test "a store of release 1.0.0 is refused until every replica has moved its rows, and then whole" {
	start_cluster
	DB=test$BATS_TEST_NUMBER
	for server in 1 2 3 4; do
		on $server make_released_tables fleet
	done
	on 1 push_as_released cpu
	on 4 push_as_released busy
	add_recording 1
	on 3 push --service web files
	for server in 1 2 3 4; do
		for reader in 1 2 3 4; do
			run -2 on $reader pull --service web -o out.samples
			assert_output --partial 'prof-push --init'
		done
		on $server push --init
	done
	for server in 1 2 3 4; do
		on $server assert_holds_once_whole "$RELEASED_STORE"/{../cpu,busy}.samples all/*
	done
}

@test "tables that were made for mirrors become replicated" {
	start_cluster
	DB=test$BATS_TEST_NUMBER
	for server in 1 2 3 4; do
		on $server push --init --cluster fleet --mirrored
	done
	for server in 1 2 3 4; do
		add_recording $server
		on $server push --service web --remove files
	done
	for server in 1 2 3 4; do
		on $server push --init
	done
	on 3 assert_holds_once_whole all/*
}

@test "a replica that lacks rows gives no part as the whole, not even to a read-only user" {
	use_replicated_tables
	add_recording 1
	push --service web files
	add_recording 2
	for server in 3 4; do
		on $server sql "SYSTEM STOP FETCHES $DB.samples_local"
	done
	# These inserts wait for no other replica.
	for server in 1 2; do
		on $server sql "INSERT INTO samples_local SELECT $(sql 'DESCRIBE samples' | cut -f1 | paste -s -d , |
			sed 's/^id/id + 1/') FROM samples_local"
	done
	for server in 3 4; do
		wait_until eval "[[ \$(on $server sql \"SELECT max(absolute_delay) > 0 OR
			(SELECT count() FROM samples_local) = 0 FROM system.replicas WHERE database = '$DB'\") == 1 ]]"
	done
	assert_equal "$(on 3 pulled_count --service web)" "$((2 * $(folded_count <(prof-fold -q all/1.samples))))"
	kill_server 1
	kill_server 2
	for user in default viewer; do
		CLICKHOUSE_USER=$user run -3 on 3 pull --service web -o out.samples
		assert_output --partial 'a replica has yet to copy some rows'
	done
	stop_cluster
}

@test "with one replica of each shard killed during a push, a rerun and a pull give exact totals" {
	use_replicated_tables
	for number in {10..29}; do
		add_recording "$number"
	done
	# The last input is a pipe, so the push cannot end before the servers do.
	mkfifo last
	start_pushing --remove --retry 0 files last
	wait_until test ! -e files/15.samples
	kill_server 1
	kill_server 4
	kill "$PID" 2>/dev/null || true
	on 3 push --service web --remove --retry 1m files
	is_pushed
	for server in 2 3; do
		on $server assert_holds_once_whole all/*
	done
	start_cluster
	for server in 1 4; do
		on $server assert_holds_once_whole all/*
	done
}
