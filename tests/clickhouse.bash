# A real cluster of two ClickHouse shards on loopback, which lasts for one file of tests.

export PATH=$PATH:$JUDGES/clickhouse/bin:/usr/sbin no_proxy=127.0.0.1
unset CLICKHOUSE_USER CLICKHOUSE_PASSWORD
export NETRC=/dev/null

need_clickhouse() {
	need curl
	command -v clickhouse-server >/dev/null || lacking 'run .ci/judges/clickhouse first'
}

# cluster start|stop [SHARD]...
cluster() {
	"$ROOT/examples/clickhouse-cluster.sh" "$1" "$BATS_FILE_TMPDIR/cluster" "${@:2}" >/dev/null 3>&-
}

# Starts whichever shard is not running. Sets URL and URL2, the addresses of the two.
start_cluster() {
	cluster start
	URL=$(<"$BATS_FILE_TMPDIR/cluster/1/url") URL2=$(<"$BATS_FILE_TMPDIR/cluster/2/url")
	export URL URL2
}

# A server that is asked to stop takes seconds, and its data is of no further use.
stop_cluster() {
	kill_shard 1
	kill_shard 2
}

# kill_shard SHARD: with SIGKILL, if it is running.
kill_shard() {
	local folder=$BATS_FILE_TMPDIR/cluster/$1
	[[ -s $folder/pid && /proc/$(<"$folder/pid")/cwd -ef $folder ]] || return 0
	kill -KILL "$(<"$folder/pid")"
	# Its ports are free only once its last thread has gone.
	while compgen -G "/proc/$(<"$folder/pid")/task/*/fd/*" >/dev/null; do
		sleep 0.02
	done
}

# Starts the cluster, and gives the test empty tables in the database DB.
use_fresh_tables() {
	need_clickhouse
	start_cluster
	DB=test$BATS_TEST_NUMBER
	push --init --cluster fleet
	URL=$URL2 push --init --cluster fleet
}

push() {
	prof-push -q --url "$URL" --database "$DB" "$@"
}

pull() {
	prof-pull -q --url "$URL" --database "$DB" "$@"
}

# sql STATEMENT: runs it in the database DB, and prints the answer as tab-separated text.
sql() {
	curl --silent --show-error --fail-with-body --data-binary "$1" "$URL/?database=$DB"
}

# Folds with all the detail that the tables keep, once by counts and once by weights.
fold_both_ways() {
	local stream
	stream=$(mktemp -p .)
	cat "$@" >"$stream"
	prof-fold -q --lines --annotate "$stream" && prof-fold -q --lines --annotate --weight "$stream"
}

# assert_holds SERVICE FILE...: a pull gives just the stacks, counts and weights of the files.
assert_holds() {
	pull --service "$1" -o pulled.samples
	fold_both_ways pulled.samples >pulled.folded
	fold_both_ways "${@:2}" >pushed.folded
	assert [ -s pushed.folded ]
	diff pushed.folded pulled.folded >differences || fail "$(head -c 2000 differences)"
}

# pulled_count OPTION...: how many samples a pull gives.
pulled_count() {
	pull "$@" -o counted.samples && prof-fold -q counted.samples >counted.folded &&
		folded_count counted.folded
}
