#!/usr/bin/env bats
# Servers that are set up in other ways than the usual cluster of two shards.
# shellcheck disable=SC2030,SC2031,SC2034 # each test sets the variables that it or a helper reads

load helpers
load clickhouse

teardown_file() {
	stop_cluster
}

# Restarts the two servers with two more clusters, in which they are replicas of one shard.
use_pairs() {
	need_clickhouse
	DB=test$BATS_TEST_NUMBER
	start_cluster
	[[ $(DB=default sql "SELECT count() FROM system.clusters WHERE cluster = 'pair'") == 0 ]] || return 0
	local replicas
	replicas=$(sed -n 's|.*<tcp_port>\(.*\)</tcp_port>|<replica><host>127.0.0.1</host><port>\1</port></replica>|p' \
		"$BATS_FILE_TMPDIR"/cluster/[12]/config.xml)
	stop_cluster
	configure_servers config.d/pairs.xml "<remote_servers><mirror><shard>$replicas</shard></mirror>
		<pair><shard><internal_replication>true</internal_replication>$replicas</shard></pair></remote_servers>"
	start_cluster
}

@test "without a Keeper, replicas get no tables, and those of the release are not pulled in part" {
	use_pairs
	run -2 push --init --cluster pair
	assert_output --partial 'no Keeper or ZooKeeper'
	make_released_tables pair
	URL=$URL2 make_released_tables pair
	push_as_released cpu
	URL=$URL2 push_as_released busy
	run -2 --separate-stderr pull --service web
	refute_output
	# shellcheck disable=SC2154 # run sets it
	assert_regex "$stderr" 'Run prof-push --init on each server'
	run -2 push --init
	run -2 pull --list
	assert_equal "$(sql 'SELECT sum(samples) FROM samples_local')" 100
}

@test "replicas that each get every insert need no Keeper" {
	use_pairs
	make_released_tables mirror
	URL=$URL2 make_released_tables mirror
	push_as_released cpu
	push --init --mirrored
	URL=$URL2 push --init --mirrored
	URL=$URL2 push --service web "$RELEASED_STORE/busy.samples"
	for URL in "$URL" "$URL2"; do
		assert_holds web "$RELEASED_STORE"/{../cpu,busy}.samples
	done
}

@test "TLS is verified, and credentials come from the environment or netrc but never from the URL" {
	need openssl
	use_fresh_tables
	local shard=$BATS_FILE_TMPDIR/cluster/1 port
	port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
	kill_server 1
	mkdir -p "$shard"/{config,users}.d
	openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 \
		-keyout "$shard/key.pem" -out "$shard/cert.pem" 2>/dev/null
	echo "<yandex><https_port>$port</https_port><openSSL><server><verificationMode>none</verificationMode>
		<certificateFile>cert.pem</certificateFile><privateKeyFile>key.pem</privateKeyFile>
		</server></openSSL></yandex>" >"$shard/config.d/tls.xml"
	echo '<yandex><users><fleet><password>s3:cret</password><networks><ip>127.0.0.1</ip></networks>
		<profile>default</profile><quota>default</quota></fleet></users></yandex>' >"$shard/users.d/fleet.xml"
	start_cluster
	URL=https://127.0.0.1:$port
	synthesize -o a.samples

	run -2 push --service web a.samples
	assert_output --partial --cacert
	CLICKHOUSE_USER=fleet CLICKHOUSE_PASSWORD=wrong run -2 push --cacert "$shard/cert.pem" --service web --remove a.samples
	assert_output --partial 'Check the credentials'
	CLICKHOUSE_USER=fleet CLICKHOUSE_PASSWORD=s3:cret push --cacert "$shard/cert.pem" --service web --remove a.samples
	echo 'machine 127.0.0.1 login fleet password wrong' >netrc
	NETRC=netrc run -2 pull --cacert "$shard/cert.pem" --list
	printf 'machine 127.0.0.1\r\nlogin fleet\r\npassword s3:cret' >netrc
	assert_equal "$(NETRC=netrc pulled_count --cacert "$shard/cert.pem" --service web)" 1000
	for url in "https://fleet:s3cret@127.0.0.1:$port" "$URL/?user=fleet&password=s3cret"; do
		run -2 prof-pull --url "$url" --list
		assert_output --partial 'other users could read the credentials'
		refute_output --partial s3cret
	done
}
