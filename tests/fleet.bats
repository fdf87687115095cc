#!/usr/bin/env bats
# What goes into ClickHouse with prof-push, and what prof-pull gets back.
# shellcheck disable=SC2030,SC2031 # each test sets the variables that it reads

load helpers
load stream
load views
load clickhouse

setup_file() {
	local cut='<max_result_rows>100</max_result_rows><result_overflow_mode>break</result_overflow_mode>'
	add_user viewer '<readonly>1</readonly>'
	add_user tuner '<readonly>2</readonly>'
	add_user cutter "$cut"
	add_user cut_viewer "$cut<readonly>1</readonly>"
}

teardown_file() {
	stop_cluster
}

# The samples of `synthesize` begin at this second, 2023-11-14 22:13:20 UTC.
EPOCH=1700000000

# An event's profile: two samples of 97 faults in touch(), and one of 5 with an empty stack.
page_faults() {
	assemble "HEADER =0700000000000000 +${EPOCH}000000000 +0 0 97 0 1 \"faults\" \"page-faults\" \"\" \"perf\" \"h\" \"\" 0" \
		'STRING "touch"' 'THREAD +1 +1 1 0 =0700000000000000' 'FRAME 0 0 0' 'SYMBOLS 1 1 1 0 0 0 0' \
		'SAMPLES 1 1 0 0 0 0 1 1 +10 +10' 'SAMPLES 1 1 32 0 0 1 0 +10 5' 'END 50 0 3 199 0 0 0 0'
}

# Waits as single samples with their own weights: an hour, and one too short to count as a sample.
exact_waits() {
	assemble "HEADER =0800000000000000 +${EPOCH}000000000 +0 100 10000000 2 1 \"nanoseconds\" \"\" \"\" \"perf\" \"h\" \"\" 0" \
		'STRING "poll"' 'THREAD +1 +1 1 0 =0800000000000000' 'FRAME 0 0 0' 'SYMBOLS 1 1 1 0 0 0 0' \
		'SAMPLES 1 3 48 1 0 0 1 1 +10 360000 3600000000007' 'SAMPLES 1 2 48 0 0 1 0 +3600000000007 0 1234' \
		'END 3600000002000 0 360000 3600000001241 0 0 0 0'
}

# Eight functions with four names: in two scripts, in two libraries, in two source files, and at two
# addresses of a program without debug information.
namesakes() {
	stream_of <<-'END'
		process|script|/s/emails.py:1 1
		process|script|/s/orders.py:1 2
		init|/b/liba.so 4
		init|/b/libb.so 8
		parse|/b/app|/b/x.c:3:4|0x100 16
		parse|/b/app|/b/y.c:3:4|0x200 32
		step|/b/app||0x300 64
		step|/b/app||0x400 128
	END
}

# The weight of each combination of the fields that are no part of a stack.
weights_by_context() {
	prof-decode --json "$1" | jq -s -c 'group_by([.comm, .state, .syscall, .labels, .truncated, .stitched, .unit])[] |
		(.[0] | [.comm, .state, .syscall, .labels, .truncated, .stitched, .unit]) + [(map(.weight) | add)]'
}

@test "a real recording is named on its way in, and comes back with the same stacks" {
	use_fresh_tables
	cc -O2 -g -o app "$ROOT/examples/workload.c"
	prof-record -q --rotate 100ms -o files -- ./app 0.2
	prof-symbolize -q -o named.samples files/*
	push --service folder files
	cat files/* | push --service pipe
	push --service bare --no-symbolize files
	assert_holds bare files/*
	pull --service bare | prof-symbolize -q | fold_both_ways | diff - <(fold_both_ways named.samples)

	rm app
	assert_holds pipe named.samples
	assert_holds folder named.samples
	grep -q ';main (.*workload.c:' pulled.folded
}

@test "CPU, wall and page-fault profiles and hostile names come back the same, from either shard" {
	need jq
	use_fresh_tables
	shape=(--mixed --samples 2000 --rate 19 --threads 6 --processes 3 --labels 4 --segments 3)
	synthesize "${shape[@]}" --unknown -o cpu.samples
	synthesize "${shape[@]}" --seed 2 --wall -o wall.samples
	synthesize "${shape[@]}" --seed 3 --hostile -o hostile.samples
	page_faults >faults.samples
	exact_waits >waits.samples
	for kind in cpu wall hostile faults waits; do
		push --service "$kind" "$kind.samples"
		URL=$URL2 assert_holds "$kind" "$kind.samples"
		assert_equal "$(weights_by_context pulled.samples)" "$(weights_by_context "$kind.samples")"
	done
	run -0 prof-fold --weight --no-comm <(pull --service faults)
	assert_line 'touch 194'
}

@test "the deepest stacks, the longest names and more stacks than one query can name come back" {
	use_fresh_tables
	synthesize --depth 16384 --stacks 2 --samples 3 -o deep.samples
	synthesize --seed 2 --depth 4 --stacks 25000 --samples 25000 -o many.samples
	printf 'main;%065535d 7\n' 0 >long.folded
	push --service large deep.samples many.samples
	assert_holds large deep.samples many.samples
	push --service long long.folded long.folded
	assert_holds long long.folded
}

@test "one server without a cluster works too, and --init keeps the data" {
	need_clickhouse
	start_cluster
	DB=single
	synthesize -o a.samples
	run -2 push --service web a.samples
	assert_output --partial 'Make the tables with prof-push --init.'
	run -2 push --init --cluster nowhere
	assert_output --partial "knows no cluster named 'nowhere'"
	push --init --service web a.samples
	push --init --retention 7d
	assert_holds web a.samples
	run -2 push --init --cluster fleet
	assert_output --partial "the tables exist, but not for the cluster 'fleet'"
}

@test "both shards hold samples, and a stack that many hosts have is stored once" {
	use_fresh_tables
	for host in {1..20}; do
		synthesize --seed "$host" --host "h$host" --stacks 1 --depth 1 --functions 1 --samples 10 -o "$host.samples"
	done
	push --service web {1..10}.samples
	push --service web {11..20}.samples
	for url in "$URL" "$URL2"; do
		assert_equal "$(URL=$url sql 'SELECT sum(samples) BETWEEN 10 AND 190 FROM samples_local')" 1
		URL=$url sql 'OPTIMIZE TABLE stacks_local FINAL'
	done
	assert_equal "$(sql 'SELECT count(), uniqExact(frames) FROM stacks')" $'1\t1'
	# The server is the judge of our SipHash.
	assert_equal "$(sql 'SELECT id = sipHash64(concat(unhex(hex(1)), reinterpretAsFixedString(frames[1]))) FROM stacks')" 1
}

@test "service, host and label names stay data" {
	use_fresh_tables
	local names=("x' OR 1=1 --" "\\" "\\' OR '1" "'); DROP TABLE samples; --" $'a\nb\t"c"' $'\xff\e[31m' '%' '{x:String}' 'größe')
	for index in "${!names[@]}"; do
		name=${names[index]}
		synthesize --seed $((index + 1)) --samples $((index + 1)) |
			push --service "$name" --host "$name" --label "${name//=/}=$name"
	done
	for index in "${!names[@]}"; do
		name=${names[index]}
		assert_equal "$(pulled_count --service "$name" --host "$name" --label "${name//=/}=$name")" $((index + 1))
		assert_equal "$(pulled_count "${names[@]/#/--service=}" --label "${name//=/}")" $((index + 1))
	done
	run -0 pull --list
	assert_line 'service \xff\x1b[31m'
	refute_output --partial $'\e'
	run -2 prof-pull --url "$URL" --database 'a; DROP' --list
	assert_output --partial 'bad --database'
}

@test "the server selects by time, host and label" {
	use_fresh_tables
	synthesize --host a --rate 10 --samples 1200 --labels 2 -o a.samples
	synthesize --host b --rate 10 --samples 600 --seed 2 -o b.samples
	push --service web --label version=1 a.samples
	push --service web --label version=2 b.samples
	assert_equal "$(pulled_count --service web --host b)" 600
	assert_equal "$(pulled_count --service web --host a --host b)" 1800
	assert_equal "$(pulled_count --service web --label version=1 --label version=2)" 1800
	assert_equal "$(pulled_count --service web --label version=2 --label parity)" 0
	pull --service web --label parity=odd | fold_both_ways | diff - <(prof-filter -q --label parity=odd a.samples | fold_both_ways)

	assert_equal "$(pulled_count --service web --since 2023-11-14T22:14:20Z)" 600
	assert_equal "$(TZ=UTC-2 pulled_count --service web --until '2023-11-15 00:14')" 800
	assert_equal "$(pulled_count --service web --since 2h)" 0
	cut=@$((EPOCH + 37))
	assert_equal $(($(pulled_count --service web --until $cut) + $(pulled_count --service web --since $cut))) 1800
}

@test "--step gives samples times, and --by keeps hosts and processes apart" {
	need jq
	use_fresh_tables
	synthesize --host a --rate 10 --samples 900 --threads 4 --processes 2 -o a.samples
	synthesize --host b --rate 10 --samples 300 --seed 2 -o b.samples
	push --service web a.samples b.samples
	pull --service web --step 1m --by host | prof-decode --json >samples.json
	run -0 jq -s -r 'group_by([.time_ns, .host])[] | "\(.[0].time_ns / 1e9) \(.[0].host) \(map(.count) | add)"' samples.json
	assert_output $'0 a 600\n0 b 300\n60 a 300'
	pull --service web --host a --by process | prof-fold --by-pid | diff - <(prof-fold --by-pid a.samples)
}

@test "--list shows services, hosts, labels and times" {
	use_fresh_tables
	synthesize --host a --rate 10 --samples 1200 | push --service web --label version=1
	page_faults | push --service db
	TZ=UTC run -0 pull --list
	assert_line 'service db'
	assert_line --regexp ' 3  event page-faults, mode unknown, unit faults$'
	assert_line --regexp '^  2023-11-14T22:13:20\+0000  2023-11-14T22:15:20\+0000 +1,200  host a$'
	assert_line --regexp ' 1,200  label version=1$'
	run -0 pull --list --service web
	refute_output --partial faults
}

@test "unlike units are never added up" {
	use_fresh_tables
	synthesize --samples 100 | push --service web
	synthesize --samples 200 --seed 2 --wall | push --service web
	page_faults | push --service web
	run -2 pull --service web -o out.samples
	assert_output --partial 'Choose one with --mode, --event or --unit'
	assert [ ! -e out.samples ]
	run -2 pull --service web --unit nanoseconds -o out.samples
	assert_equal "$(pulled_count --service web --mode cpu)" 100
	assert_equal "$(pulled_count --service web --mode wall)" 200
	assert_equal "$(pulled_count --service web --event page-faults)" 3
}

@test "prof-diff on two pulls finds a regression between two versions" {
	use_fresh_tables
	for host in a b c; do
		printf 'main;parse 5000\nmain;checksum 2000\n' | push --service job --host $host --label version=41
		printf 'main;parse 5000\nmain;checksum 2500\n' | push --service job --host $host --label version=42
	done
	pull --service job --label version=41 -o 41.samples
	pull --service job --label version=42 -o 42.samples
	run -1 prof-diff --share --format json 41.samples 42.samples
	assert_equal "$(jq -r '.changes[0] | "\(.function) \(.finding)"' <<<"$output")" 'checksum slower'
}

@test "old data is no longer pulled, and --expire deletes it" {
	use_fresh_tables
	synthesize -o a.samples
	push --service new a.samples
	for url in "$URL" "$URL2"; do
		columns=$(URL=$url sql 'DESCRIBE samples_local' | cut -f1 | paste -s -d ,)
		for age in 30 31; do
			copy=${columns/pushed/today() - $age}
			URL=$url sql "INSERT INTO samples_local SELECT ${copy/service/\'aged$age\'} FROM samples_local WHERE service = 'new'"
		done
	done
	assert_equal "$(pull --list | grep ^service)" $'service aged30\nservice new'
	push --expire
	URL=$URL2 push --expire
	assert_equal "$(sql 'SELECT service FROM samples GROUP BY service ORDER BY service')" $'aged30\nnew'
	assert_holds aged30 a.samples

	run -0 prof-push --url "$URL" --database "$DB" --init --retention 7d
	assert_output --partial "run the same on the cluster's other servers"
	assert_equal "$(pull --list | grep ^service)" 'service new'
}

@test "a store that release 1.0.0 filled is pulled whole, and takes the same recordings again" {
	need_clickhouse
	start_cluster
	DB=test$BATS_TEST_NUMBER
	local files=("$RELEASED_STORE"/{../cpu,busy}.samples)
	make_released_tables fleet
	URL=$URL2 make_released_tables fleet
	push_as_released cpu
	push_as_released busy
	assert_holds web "${files[@]}"
	push --service web "${files[@]}"
	assert_holds web "${files[@]}"
	push --init
	URL=$URL2 push --init
	assert_holds web "${files[@]}"
	push_as_released wall
	pull --service web --mode wall | fold_both_ways | diff - <(fold_both_ways "$RELEASED_STORE/../wall.samples")
}

@test "a pipe of a format that is named goes through prof-symbolize too" {
	use_fresh_tables
	echo '{"nodes":[{"id":1,"callFrame":{"functionName":"(root)"},"children":[2]},{"id":2,"callFrame":{"functionName":"f"}}],
		"startTime":0,"endTime":3000,"samples":[2,2],"timeDeltas":[1000,1000]}' >a.cpuprofile
	push --service web --from json <a.cpuprofile
	assert_holds web a.cpuprofile
}

@test "a service that does not exist is an error, and an empty selection is none" {
	use_fresh_tables
	synthesize | push --service web
	for list in '' --list; do
		run -2 pull --service web --service wbe $list -o out
		assert_output --partial "there is no service 'wbe'"
		assert [ ! -e out ]
	done
	assert_equal "$(pulled_count --service web --host none)" 0
}

@test "--list shows the latest values of a label that has many" {
	use_fresh_tables
	synthesize --labels 3000 --samples 6000 --rate 1 -o a.samples
	push --service web a.samples
	prof-decode --json a.samples | grep -o '"r[0-9]*"' | tr -d '"' >requests
	pull --list >list
	assert_equal "$(sed -n 's/.* label request=r/r/p' list)" "$(tac requests | awk '!seen[$0]++ && count++ < 20' | LC_ALL=C sort)"
	grep -qF "label request=... ($(sort -u requests | wc -l | sed -E 's/(.)(...)$/\1,\2/') values in all" list
	assert_equal "$(wc -l <list)" 27
}

@test "a read-only user can pull" {
	use_fresh_tables
	synthesize -o a.samples
	push --service web a.samples
	for user in viewer tuner; do
		CLICKHOUSE_USER=$user assert_holds web a.samples
		assert_equal "$(CLICKHOUSE_USER=$user pull --list)" "$(pull --list)"
		CLICKHOUSE_USER=$user run -2 push --service web --remove --retry 0 a.samples
		assert [ -f a.samples ]
	done
}

@test "a profile that cuts answers short is overridden, or else named" {
	use_fresh_tables
	synthesize --stacks 1000 -o a.samples
	push --service web a.samples
	CLICKHOUSE_USER=cutter run -2 pull --service web -o out.samples
	assert_output --partial 'max rows'
	CLICKHOUSE_USER=cut_viewer run -2 pull --service web -o out.samples
	assert_output --partial 'An exact answer needs result_overflow_mode = throw.'
	assert [ ! -e out.samples ]
}

@test "functions that share a name stay apart, in a pull and in the manual's SQL" {
	need_clickhouse
	start_cluster
	DB=profpipe
	push --init --cluster fleet
	URL=$URL2 push --init --cluster fleet
	namesakes >a.samples
	push --service web --host h a.samples a.samples
	assert_holds web a.samples
	assert_equal "$(prof-top -q pulled.samples | tail -n +3)" "$(prof-top -q a.samples | tail -n +3)"

	sed -n '/^\$ curl/,/^\.Ed/ { s/^\$ //; s/\\e$/\\/; s/\\(aq/'\''/g; /^\.Ed/!p }' "$ROOT/man/profpipe-clickhouse.5" >examples
	run -0 bash -e examples
	assert_output - <<-END
		web	h	0.255
		step in /b/app	128
		step in /b/app	64
		parse in /b/app at /b/y.c:3	32
		parse in /b/app at /b/x.c:3	16
		init in /b/libb.so	8
		init in /b/liba.so	4
		process at /s/orders.py:1	2
		process at /s/emails.py:1	1
	END
}
