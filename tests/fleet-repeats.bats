#!/usr/bin/env bats
# A push that is cut short or split says so or is put right, and a repeat of it counts once.
# shellcheck disable=SC2030,SC2031 # each test sets the variables that it reads

load helpers
load stream
load clickhouse

teardown_file() {
	stop_cluster
}

# Writes a recording that takes several requests of 10 kB, of two hosts and over several shards.
large_recording() {
	synthesize --host a --rate 2 --samples 1500 --stacks 1500 --depth 3 --functions 20 -o a.samples
	synthesize --host b --rate 2 --samples 1500 --stacks 1500 --depth 3 --functions 20 --seed 2 -o b.samples
	cat a.samples b.samples >large.samples
}

@test "a request that is cut at any byte stores nothing" {
	use_fresh_tables
	synthesize --samples 4 --stacks 2 --depth 2 --threads 2 --labels 1 -o a.samples
	start_proxy --inserts 2 --cut
	URL=$PROXY run -2 push --service web --retry 0 a.samples
	assert [ "$(<cuts)" -gt 100 ]
	assert_equal "$(sql 'SELECT count() FROM samples')" 0
	push --service web a.samples
	assert_holds web a.samples
}

@test "a push that is cut after any request makes a pull partial, until it is repeated" {
	use_fresh_tables
	large_recording
	start_proxy --limit 10000
	URL=$PROXY push --service whole large.samples
	local requests last_request
	requests=$(wc -l <inserts)
	# The last requests carry samples, and the very last says that the push has finished.
	for last_request in $((requests - 2)) $((requests - 1)); do
		start_proxy --limit 10000 --inserts $last_request
		URL=$PROXY run -2 push --service cut$last_request --retry 0 large.samples
		run -3 pull --service cut$last_request -o out.samples
		assert_output --partial 'a push in it has not finished'
		run -3 prof-fold out.samples
		run -3 pull --service cut$last_request --host a --since @1700000100 -o out.samples
		run -0 pull --list --service cut$last_request
		assert_line --regexp ' 0  unfinished push$'
		push --service cut$last_request large.samples
		assert_holds cut$last_request large.samples
	done
	assert_holds whole large.samples
}

@test "a pipe that is killed makes only those pulls partial that reach its end" {
	use_fresh_tables
	synthesize --host other --seed 2 --samples 10 | push --service web
	# This makes more than three batches of rows.
	synthesize --rate 1 --threads 10 --samples 120000 --depth 2 -o long.samples
	mkfifo pipe
	exec 8<>pipe
	start_pushing --no-symbolize --label version=1 pipe 8>&-
	head -c -1 long.samples >&8
	wait_until eval "[[ \$(sql 'SELECT max(last - period > 1700000100) FROM samples WHERE partial = 2') == 1 ]]"
	kill -KILL "$PID"
	run -3 pull --service web -o out.samples
	assert_equal "$(pulled_count --service web --label version=1 --until @1700000100)" 100
	assert_equal "$(pulled_count --service web --host other)" 10
	assert_equal "$(pulled_count --service web --label version=2)" 0
	push --service web --label version=1 long.samples
	assert_equal "$(pulled_count --service web)" 120010
}

@test "a proxy's limit on a request sets no file aside" {
	use_fresh_tables
	mkdir files
	# One row of samples, and the stacks that it refers to, would each be over the limit.
	printf '%s 1\n' outer{1..130}\;inner{1..130} | prof-merge -q -o files/1.samples
	cp files/1.samples wide.samples
	start_proxy --limit 100000
	URL=$PROXY push --service web --remove files
	is_pushed
	URL=$PROXY assert_holds web wide.samples
	start_proxy --limit 100000 --hang-up
	URL=$PROXY push --service hung --retry 1m wide.samples
	assert_holds hung wide.samples

	cp wide.samples files/1.samples
	start_proxy --limit 50000
	URL=$PROXY run -2 push --service small --remove files
	assert_output --partial 'Let the proxy take requests of'
	assert_equal "$(ls files)" 1.samples
}

@test "a row that is stored in pieces counts once, whichever copy comes first" {
	use_fresh_tables
	synthesize --rate 5000 --samples 40000 --stacks 20000 --depth 3 --functions 40 -o whole.samples
	head -c $(($(stat -c %s whole.samples) * 3 / 4)) whole.samples >cut.samples
	run -3 push --service web cut.samples
	push --service web whole.samples
	run -3 push --service web cut.samples
	assert_holds web whole.samples
}

@test "a cut recording makes a pull partial, until the whole one replaces it" {
	use_fresh_tables
	synthesize --threads 3 --samples 30000 -o whole.samples
	head -c $(($(stat -c %s whole.samples) / 2)) whole.samples >cut.samples
	run -3 push --service web --remove cut.samples
	run -3 pull --service web -o out.samples
	assert_equal "$(prof-fold -q out.samples 2>&1 | grep ' [0-9]*$')" "$(prof-fold -q cut.samples 2>&1 | grep ' [0-9]*$')"
	run -0 pull --list
	assert_output --partial 'partial on host synthetic'
	push --service web whole.samples
	run -3 push --service web cut.samples
	assert_holds web whole.samples
}

@test "a repeat counts once, with other labels, host or names, and only --replace changes them" {
	use_fresh_tables
	cc -O2 -g -o app "$ROOT/examples/workload.c"
	prof-record -q --rotate 100ms -o files -- ./app 0.3
	prof-symbolize -q -o named.samples files/*
	sql "SYSTEM STOP MERGES $DB.samples_local"
	URL=$URL2 sql "SYSTEM STOP MERGES $DB.samples_local"
	push --service web --no-symbolize --label version=1 files
	URL=$URL2 push --service web --label version=2 --host other named.samples
	assert_holds web files/*
	assert_equal "$(pulled_count --service web --label version=2)" 0
	push --service web --replace --label version=3 files
	assert_holds web named.samples
	assert_equal "$(pulled_count --service web --label version=1)" 0
}

@test "a repeat counts once where prof-symbolize needs more segments than the recording has" {
	use_fresh_tables
	# With its long name, each address in this function takes a record of its own in the stream.
	for number in {1..150}; do
		printf 'void f%d_%060000d(void) {}\n' "$number" 0
	done | cc -x c -shared -Wl,--build-id=0x0102030405060708 -o long.so -
	{
		echo 'HEADER =0900000000000000 +1700000000000000000 +0 0 1 1 1 "nanoseconds" "" "" "" "" "" 0'
		echo "STRING \"$PWD/long.so\""
		echo 'MODULE 1 0 =080102030405060708 0 +0 0'
		echo 'THREAD +1 +1 0 0 =0900000000000000'
		nm long.so | awk '$3 ~ /^f[0-9]/ { n++; print "FRAME 0 1 1 0x" $1
			print "SAMPLES 1 1 0 0 0", (n > 1), 1, n, "+10"; print "FLUSH", 10 * n }'
		echo 'END 2000 0 150 150 0 0 0 0'
	} | "$ROOT/tests/assemble.py" >a.samples
	assert_equal "$(prof-symbolize -q a.samples | prof-decode --records | grep -c HEADER)" 2
	push --service web --no-symbolize a.samples
	push --service web a.samples
	assert_equal "$(pulled_count --service web)" 150
}
