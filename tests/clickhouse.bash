# A real cluster of two ClickHouse shards on loopback, which lasts for one file of tests. The files
# versions-fleet*.bats get a current ClickHouse, and all others Debian's. The current one is
# clickhouse-local, which cannot replicate, and aborts if another server is killed as they talk.

[[ $BATS_TEST_FILENAME == */versions-fleet* ]] && ENGINE=chdb || ENGINE=clickhouse
export PATH=$JUDGES/$ENGINE/bin:$PATH no_proxy=127.0.0.1
unset CLICKHOUSE_USER CLICKHOUSE_PASSWORD
export NETRC=/dev/null
RELEASED_STORE=$ROOT/tests/golden/1.0.0/clickhouse

need_clickhouse() {
	need curl zstd
	[[ -x $JUDGES/$ENGINE/bin/clickhouse-server ]] || lacking "run .ci/judges/$ENGINE first"
}

# cluster start|stop [SERVER]...
cluster() {
	"$ROOT/examples/clickhouse-cluster.sh" "$1" "$BATS_FILE_TMPDIR/cluster" "${@:2}" >/dev/null 3>&-
}

# configure_servers FILE XML: for the servers' next start.
configure_servers() {
	local folder
	for folder in "$BATS_FILE_TMPDIR"/cluster/{1,2,3,4}; do
		mkdir -p "$folder/${1%/*}"
		echo "<yandex>$2</yandex>" >"$folder/$1"
	done
}

# Starts whichever server is not running. Sets URL and URL2, the addresses of the first two.
start_cluster() {
	# To clickhouse-local, this element is an option of its client.
	[[ $ENGINE != chdb ]] || configure_servers config.d/local.xml '<compression remove="remove"/>'
	cluster start
	URL=$(<"$BATS_FILE_TMPDIR/cluster/1/url") URL2=$(<"$BATS_FILE_TMPDIR/cluster/2/url")
	export URL URL2
}

# A server that is asked to stop takes seconds, and its data is of no further use.
stop_cluster() {
	local server
	for server in 1 2 3 4; do
		kill_server $server
	done
}

# kill_server SERVER: with SIGKILL, if it is running.
kill_server() {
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

# add_user NAME SETTINGS: from the servers' next start, a user has a profile with this XML.
add_user() {
	configure_servers "users.d/$1.xml" "<profiles><$1>$2</$1></profiles><users><$1><password/>
		<profile>$1</profile><networks><ip>127.0.0.1</ip></networks><quota>default</quota></$1></users>"
}

# start_proxy [OPTION]...: puts tests/fixtures/fleet/proxy.py before URL, and sets PROXY.
start_proxy() {
	rm -f port inserts
	start python3 "$FIXTURES/fleet/proxy.py" "${URL##*:}" "$@"
	wait_until test -s port
	# shellcheck disable=SC2034 # for the tests
	PROXY=http://127.0.0.1:$(<port)
}

# push_as_released NAME: repeats the inserts with which 1.0.0 pushed NAME.samples as the service "web".
push_as_released() {
	local table
	for table in frames stacks samples; do
		curl --silent --show-error --fail-with-body "$URL/?insert_distributed_sync=1" --data-binary @- < <(
			LC_ALL=C sed "1s/released/$DB/" <(zstd -dc "$RELEASED_STORE/$1.$table.zst"))
	done
}

# make_released_tables CLUSTER: as `prof-push --init --retention 10000d` of 1.0.0 did, at URL.
make_released_tables() {
	local statement
	while read -r statement; do
		statement=${statement//released/$DB}
		DB=default sql "${statement//fleet/$1}"
	done <"$RELEASED_STORE/init-$ENGINE.sql"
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

# add_recording NUMBER: puts one with stacks of its own in files/, and a copy of it in all/.
add_recording() {
	mkdir -p files all
	synthesize --seed "$1" --host "h$1" --mixed --threads 3 --rate 19 --samples 1000 --stacks 20 -o "all/$1.samples"
	cp "all/$1.samples" files/
}

start_pushing() {
	start prof-push -q --url "$URL" --database "$DB" --service web "$@"
}

is_pushed() {
	! compgen -G 'files/*.samples' >/dev/null
}

# pulled_count OPTION...: how many samples a pull gives.
pulled_count() {
	pull "$@" -o counted.samples && prof-fold -q counted.samples >counted.folded &&
		folded_count counted.folded
}
