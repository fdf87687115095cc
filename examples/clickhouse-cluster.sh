#!/usr/bin/env bash
# Runs a ClickHouse cluster of two shards on loopback, for trying prof-push and prof-pull.
#
#     clickhouse-cluster.sh start FOLDER [SHARD]...    prints the URL of each shard
#     clickhouse-cluster.sh stop FOLDER [SHARD]...
#
# The shards are 1 and 2, and the cluster is named "fleet":
#
#     for URL in $(clickhouse-cluster.sh start ~/cluster); do
#         prof-push --url "$URL" --init --cluster fleet
#     done
#
# It needs clickhouse-server on the PATH; Debian's is in /usr/sbin. Free ports are chosen at the
# first start. Each shard keeps its configuration, data, log, pid and URL in FOLDER/SHARD, and reads
# further settings from config.d and users.d there. Any local user can connect, with no password.
set -euo pipefail
PATH=$PATH:/usr/sbin

if (($# < 2)) || [[ $1 != start && $1 != stop ]]; then
	echo "usage: $0 start|stop FOLDER [SHARD]..." >&2
	exit 2
fi
action=$1 folder=$(realpath -m "$2")
shift 2
(($#)) || set -- 1 2

# Prints the first of four free ports, below the range that the kernel gives to clients.
free_ports() {
	local first
	while first=$((20000 + RANDOM % 3000 * 4)); do
		grep -qsE ":($(printf '%04X|' "$first" $((first + 1)) $((first + 2)) $((first + 3)))-) " \
			/proc/net/tcp /proc/net/tcp6 || break
	done
	echo "$first"
}

# configure SHARD FIRST_PORT: the first two ports are for HTTP, the others for use between shards.
configure() {
	mkdir -p "$folder/$1"
	cat >"$folder/$1/config.xml" <<-END
		<yandex>
		  <listen_host>127.0.0.1</listen_host>
		  <http_port>$(($2 + $1 - 1))</http_port>
		  <tcp_port>$(($2 + $1 + 1))</tcp_port>
		  <path>./data/</path>
		  <tmp_path>./data/tmp/</tmp_path>
		  <users_config>users.xml</users_config>
		  <logger><level>warning</level><console>1</console></logger>
		  <timezone>UTC</timezone>
		  <mark_cache_size>268435456</mark_cache_size>
		  <compression><case><method>zstd</method></case></compression>
		  <remote_servers><fleet>
		    <shard><replica><host>127.0.0.1</host><port>$(($2 + 2))</port></replica></shard>
		    <shard><replica><host>127.0.0.1</host><port>$(($2 + 3))</port></replica></shard>
		  </fleet></remote_servers>
		</yandex>
	END
	cat >"$folder/$1/users.xml" <<-END
		<yandex>
		  <profiles><default>
		    <max_threads>2</max_threads>
		    <background_pool_size>2</background_pool_size>
		    <background_schedule_pool_size>1</background_schedule_pool_size>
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

# A pid may have been reused, so the process must also be working in the shard's folder.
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
			echo "$0: shard $1 did not start:" >&2
			tail -n 5 "$folder/$1/log" >&2
			exit 1
		fi
		sleep 0.1
	done
}

start() {
	local shard port
	if [[ ! -e $folder/2/url ]]; then
		port=$(free_ports)
		configure 1 "$port"
		configure 2 "$port"
	fi
	for shard; do
		is_running "$shard" || launch "$shard"
	done
	for shard; do
		await_answer "$shard"
		cat "$folder/$shard/url"
	done
}

stop() {
	local shard
	for shard; do
		! is_running "$shard" || kill "$(<"$folder/$shard/pid")"
	done
	for shard; do
		while is_running "$shard"; do
			sleep 0.1
		done
	done
}

case $action in
start) start "$@" ;;
stop) stop "$@" ;;
esac
