#!/usr/bin/env bash
# 1,000 hosts for an hour at 19 Hz, in ten services, on a cluster of two shards on loopback.
# shellcheck source=tests/bench/common.bash
source "$(dirname "$0")/common.bash"

export PATH=${JUDGES:-$ROOT/build/judges}/clickhouse/bin:$PATH no_proxy=127.0.0.1
trap '[[ -z ${proxy:-} ]] || kill "$proxy"; "$ROOT/examples/clickhouse-cluster.sh" stop cluster; rm -rf "$SCRATCH"' EXIT
mapfile -t urls < <("$ROOT/examples/clickhouse-cluster.sh" start cluster)
URL=${urls[0]}

servers_cpu() {
	awk '{ sum += $14 + $15 } END { print sum / 100 }' "/proc/$(<cluster/1/pid)/stat" "/proc/$(<cluster/2/pid)/stat"
}

# on_all STATEMENT: prints the sum of the shards' answers.
on_all() {
	for url in "${urls[@]}"; do
		curl -fsS "$url" -d "$1"
	done | awk '{ sum += $1 } END { print sum + 0 }'
}

prof-record -q -- /usr/bin/python3 "$FIXTURES/record/mixed.py" 10 | prof-symbolize -q -o real.samples
for url in "${urls[@]}"; do
	prof-push -q --url "$url" --init --cluster fleet
done

python3 "$FIXTURES/fleet/proxy.py" "${URL##*:}" >/dev/null 2>&1 &
proxy=$!
until [[ -s port ]]; do
	sleep 0.1
done

pusher=0 server=0
for service in {0..9}; do
	simulate-fleet real.samples $((100 * service)) 100 60 >hour.samples
	before=$(servers_cpu)
	measure prof-push --url "http://127.0.0.1:$(<port)" --service "service$service" hour.samples
	pusher=$(calculate "$pusher + $CPU") server=$(calculate "$server + $(servers_cpu) - $before")
	((service)) || first_push=$WALL
	all_pushes=$(calculate "${all_pushes:-0} + $WALL")
done
samples=$(on_all 'SELECT sum(samples) FROM profpipe.samples_local')
row "fleet: samples" "$samples" - - "ours == 1000 * 3600 * 19"
row "fleet: CPU of prof-push, s" "$pusher" "$server" "the servers" "ratio < 1"
read -r sent rows < <(awk '{ sent += $1; rows += $2 } END { print sent / 1e6, rows / 1e6 }' inserts)
row "fleet: sent by prof-push, MB" "$sent" "$rows" "its rows, uncompressed" "ratio <= 0.2"
row "fleet: bytes a sample" "$(calculate "$(on_all "SELECT sum(bytes) FROM system.parts
	WHERE active AND database = 'profpipe'") / $samples")" - - "ours < 10"
row "fleet: pushing 1,000 hosts, s" "$all_pushes" "$first_push" "100 hosts" "ratio <= 12"
measure_best 3 prof-pull --url "$URL" --service service0 --since 2h
row "fleet: pulling the hour of a service of 100 hosts, s" "$WALL" - - "ours < 2"
one=$WALL
measure_best 3 prof-pull --url "$URL" --service=service{0..9}
row "fleet: pulling all 1,000 hosts, s" "$WALL" "$one" "100 hosts" "ratio <= 12"
