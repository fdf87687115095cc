#!/usr/bin/env bats
# Nothing is lost and nothing counts twice, whatever happens to prof-push, a shard or a file.
# shellcheck disable=SC2030,SC2031 # each test sets the variables that it reads

load helpers
load stream
load clickhouse

teardown_file() {
	stop_cluster
}

# add_recording NUMBER: puts one with stacks of its own in files/, and a copy of it in all/.
add_recording() {
	mkdir -p files all
	synthesize --seed "$1" --host "h$1" --mixed --threads 3 --rate 19 --samples 1000 --stacks 20 -o "all/$1.samples"
	cp "all/$1.samples" files/
}

# sleep_at_random MICROSECONDS: for up to that long.
sleep_at_random() {
	local time=$((SRANDOM % $1))
	sleep "$((time / 1000000)).$(printf %06d $((time % 1000000)))"
}

# Pushes two recordings, and sets PUSH_TIME to the microseconds that this takes.
time_a_push() {
	add_recording 1
	add_recording 2
	local began=${EPOCHREALTIME/[.,]/}
	push --service web --remove files
	PUSH_TIME=$((${EPOCHREALTIME/[.,]/} - began))
}

start_pushing() {
	start prof-push -q --url "$URL" --database "$DB" --service web "$@"
}

is_pushed() {
	! compgen -G 'files/*.samples' >/dev/null
}

@test "after kill -9 of prof-push at 100 random moments, the totals are exact" {
	use_fresh_tables
	time_a_push
	local kills=0 number=2 status
	while ((kills < 100)); do
		until compgen -G 'files/*.samples' | sed -n 2p | grep -q .; do
			add_recording $((++number))
		done
		start_pushing --remove files
		sleep_at_random "$PUSH_TIME"
		kill -KILL "$PID" 2>/dev/null || true
		status=0
		wait "$PID" 2>/dev/null || status=$?
		STARTED=()
		if ((status == 137)); then
			kills=$((kills + 1))
		else
			assert_equal "$status" 0
			PUSH_TIME=$((PUSH_TIME * 9 / 10))
		fi
	done
	push --service web --remove files
	is_pushed
	assert_holds web all/*
}

@test "after kill -9 of either shard during a push, the totals are exact" {
	use_fresh_tables
	time_a_push
	local number=2 shard status
	for shard in 2 1 2 1 2 1; do
		for _ in {1..8}; do
			add_recording $((++number))
		done
		# The last input is a pipe, so the push cannot end before the shard does.
		mkfifo last
		start_pushing --remove --retry 0 files last
		sleep_at_random $((4 * PUSH_TIME))
		kill_shard $shard
		start cp "all/$number.samples" last
		status=0
		wait "${STARTED[-2]}" || status=$?
		assert_equal "$status" 2
		kill "$PID" 2>/dev/null || true
		rm last
		start_cluster
	done
	push --service web --remove files
	is_pushed
	assert_holds web all/*
}

@test "a request that is cut at any byte stores nothing that a repeat does not put right" {
	use_fresh_tables
	synthesize --samples 4 --stacks 2 --depth 2 --threads 2 --labels 1 -o a.samples
	start python3 "$FIXTURES/fleet/cutting_proxy.py" "${URL##*:}"
	wait_until test -s port
	URL=http://127.0.0.1:$(<port) push --service web a.samples
	assert_between "$(<cuts)" 100 10000
	assert_holds web a.samples
}

@test "with a shard down, or lost in the middle of a pull, there is no half answer" {
	use_fresh_tables
	for number in {1..12}; do
		add_recording "$number"
	done
	push --service web files
	pull --service web | prof-fold >whole.folded
	# A profile that lets the server answer without a shard must not change that.
	mkdir "$BATS_FILE_TMPDIR/cluster/1/users.d"
	echo '<yandex><profiles><default><skip_unavailable_shards>1</skip_unavailable_shards></default></profiles></yandex>' \
		>"$BATS_FILE_TMPDIR/cluster/1/users.d/skip.xml"
	kill_shard 1
	start_cluster

	(sleep_at_random 300000 && kill_shard 2) 3>&- &
	while pull --service web -o out.samples; do
		prof-fold out.samples | cmp - whole.folded
	done
	wait $!
	assert_between "$(sql 'SELECT sum(samples) FROM samples')" 1 $(($(folded_count whole.folded) - 1))
	run -2 --separate-stderr pull --service web
	refute_output
	run -2 pull --list
	refute_line 'service web'
}

@test "a pull is marked partial if the server has lost stacks, until they are pushed again" {
	use_fresh_tables
	add_recording 1
	push --service web files
	URL=$URL2 sql 'TRUNCATE TABLE stacks_local'
	run -3 pull --service web -o out.samples
	assert_output --partial 'the server has lost some stacks'
	run -3 prof-fold out.samples
	push --service web files
	assert_holds web all/*
}

@test "--follow waits for a server that is away, and --keep bounds the disk meanwhile" {
	use_fresh_tables
	cc -O2 -g -o app "$ROOT/examples/workload.c"
	kill_shard 1
	start_pushing --follow --remove files 2>log
	prof-record -q --rotate 100ms --keep 3 -o recorded -- ./app 0.6
	prof-symbolize -q -o kept.samples recorded/*
	mv recorded files
	# The pauses between six tries are at least 0.125, 0.25, 0.5, 1 and 2 s.
	began=$SECONDS tries=$(grep -c 'connect' log)
	wait_until eval "((\$(grep -c connect log) >= 3))"
	assert_between "$(grep -c 'connect' log)" 3 $((tries + 5 + SECONDS - began))
	assert_equal "$(find files -type f | wc -l)" 3

	start_cluster
	wait_until is_pushed
	assert_holds web kept.samples
}

@test "a file that is refused is set aside, and does not block the rest" {
	use_fresh_tables
	add_recording 2
	add_recording 4
	synthesize --plain -o files/1.samples
	flip_byte files/1.samples 2000
	: >files/3.samples
	touch files/3.samples.refused files/5.samples.part files/notes.txt
	run -2 push --service web --remove files
	assert_output --partial 'files/1.samples: damaged'
	assert_equal "$(echo files/*)" \
		'files/1.samples.refused files/3.samples.1.refused files/3.samples.refused files/5.samples.part files/notes.txt'
	assert_holds web all/*
}

@test "no file is removed or set aside because the server is unwell" {
	use_fresh_tables
	add_recording 1
	URL=$URL2 sql 'DROP TABLE stacks_local'
	run -2 push --service web --remove --retry 0 files
	assert_equal "$(ls files)" 1.samples
	assert_equal "$(sql 'SELECT count() FROM samples')" 0
	URL=$URL2 push --init
	push --service web --remove files
	assert_holds web all/*
}

@test "a file that is still being written is left alone" {
	use_fresh_tables
	add_recording 1
	add_recording 2
	exec 8>files/1.samples
	head -c 1000 all/1.samples >&8
	push --service web --remove files 8>&-
	assert_equal "$(ls files)" 1.samples
	tail -c +1001 all/1.samples >&8
	exec 8>&-
	push --service web --remove files
	assert_holds web all/*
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
	sql 'SYSTEM STOP MERGES'
	URL=$URL2 sql 'SYSTEM STOP MERGES'
	push --service web --no-symbolize --label version=1 files
	URL=$URL2 push --service web --label version=2 --host other named.samples
	assert_holds web files/*
	assert_equal "$(pulled_count --service web --label version=2)" 0
	push --service web --replace --label version=3 files
	assert_holds web named.samples
	assert_equal "$(pulled_count --service web --label version=1)" 0
	stop_cluster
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
