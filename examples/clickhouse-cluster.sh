#!/usr/bin/env bash
# Runs a ClickHouse cluster of two shards on loopback, for trying prof-push and prof-pull.
#
#     clickhouse-cluster.sh start FOLDER [SERVER]...    prints the URL of each server
#     clickhouse-cluster.sh stop FOLDER [SERVER]...
#
# The servers are 1 and 2, and the cluster is named "fleet":
#
#     for URL in $(clickhouse-cluster.sh start ~/cluster); do
#         prof-push --url "$URL" --init --cluster fleet
#     done
#
# If KEEPER_PORT is the loopback port of a Keeper or ZooKeeper at the first start, server 3 is a
# replica of 1, and server 4 one of 2.
#
# It needs clickhouse-server on the PATH; Debian's is in /usr/sbin. Free ports are chosen at the
# first start. Each server keeps its configuration, data, log, pid and URL in FOLDER/SERVER, and reads
# further settings from config.d and users.d there. Any local user can connect, with no password.
set -euo pipefail
PATH=$PATH:/usr/sbin

if (($# < 2)) || [[ $1 != start && $1 != stop ]]; then
	echo "usage: $0 start|stop FOLDER [SERVER]..." >&2
	exit 2
fi
action=$1 folder=$(realpath -m "$2")
shift 2

# Prints the first of twelve free ports, below the range that the kernel gives to clients.
free_ports() {
	local first
	while first=$((20000 + RANDOM % 1000 * 12)); do
		# shellcheck disable=SC2046 # one word for each port
		grep -qsE ":($(printf '%04X|' $(seq "$first" $((first + 11))))-) " /proc/net/tcp /proc/net/tcp6 ||
			break
	done
	echo "$first"
}

# shard PORT: the ports of a shard's replicas are two apart.
shard() {
	echo "<shard><replica><host>127.0.0.1</host><port>$1</port></replica>"
	[[ -z ${KEEPER_PORT:-} ]] || echo "<replica><host>127.0.0.1</host><port>$(($1 + 2))</port></replica>
		<internal_replication>true</internal_replication>"
	echo '</shard>'
}

# replication PORT
replication() {
	[[ -z ${KEEPER_PORT:-} ]] || echo "<interserver_http_host>127.0.0.1</interserver_http_host>
		<interserver_http_port>$1</interserver_http_port>
		<zookeeper><node><host>127.0.0.1</host><port>$KEEPER_PORT</port></node></zookeeper>"
}

# configure SERVER FIRST_PORT: four ports are for HTTP, four for queries between servers, and four
# for replication.
configure() {
	mkdir -p "$folder/$1"
	cat >"$folder/$1/config.xml" <<-END
		<yandex>
		  <listen_host>127.0.0.1</listen_host>
		  <http_port>$(($2 + $1 - 1))</http_port>
		  <tcp_port>$(($2 + $1 + 3))</tcp_port>
		  $(replication $(($2 + $1 + 7)))
		  <path>./data/</path>
		  <tmp_path>./data/tmp/</tmp_path>
		  <users_config>users.xml</users_config>
		  <logger><level>warning</level><console>1</console></logger>
		  <timezone>UTC</timezone>
		  <mark_cache_size>268435456</mark_cache_size>
		  <compression><case><method>zstd</method></case></compression>
		  <remote_servers><fleet>$(shard $(($2 + 4))) $(shard $(($2 + 5)))</fleet></remote_servers>
		</yandex>
	END
	cat >"$folder/$1/users.xml" <<-END
		<yandex>
		  <profiles><default>
		    <max_threads>2</max_threads>
		    <background_pool_size>2</background_pool_size>
		    <background_schedule_pool_size>4</background_schedule_pool_size>
		    <connect_timeout_with_failover_ms>2000</connect_timeout_with_failover_ms>
		  </default></profiles>
		  <quotas><default/></quotas>
		  <users><default>
		    <password/>
		    <networks><ip>127.0.0.1</ip></networks>
		    <profile>default</profile>
		    <quota>default</quota>
		  </default></users>
		</yandex>
	END
	echo "http://127.0.0.1:$(($2 + $1 - 1))" >"$folder/$1/url"
}

# A pid may have been reused, so the process must also be working in the server's folder.
is_running() {
	[[ -s $folder/$1/pid && /proc/$(<"$folder/$1/pid")/cwd -ef $folder/$1 ]]
}

launch() (
	cd "$folder/$1"
	clickhouse-server --config-file=config.xml </dev/null >>log 2>&1 &
	echo $! >pid
)

await_answer() {
	until curl --silent --noproxy '*' --max-time 5 --output /dev/null "$(<"$folder/$1/url")/ping"; do
		if ! is_running "$1"; then
			echo "$0: server $1 did not start:" >&2
			tail -n 5 "$folder/$1/log" >&2
			exit 1
		fi
		sleep 0.03
	done
}

configure_all() {
	local server port
	port=$(free_ports)
	for server in 1 2 ${KEEPER_PORT:+3 4}; do
		configure "$server" "$port"
	done
}

start() {
	local server
	for server; do
		is_running "$server" || launch "$server"
	done
	for server; do
		await_answer "$server"
		cat "$folder/$server/url"
	done
}

stop() {
	local server
	for server; do
		! is_running "$server" || kill "$(<"$folder/$server/pid")"
	done
	for server; do
		while is_running "$server"; do
			sleep 0.03
		done
	done
}

[[ $action == stop || -e $folder/2/url ]] || configure_all
if (($# == 0)); then
	for server in 1 2 3 4; do
		[[ ! -e $folder/$server/url ]] || set -- "$@" "$server"
	done
fi
case $action in
start) start "$@" ;;
stop) stop "$@" ;;
esac
