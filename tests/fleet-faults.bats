#!/usr/bin/env bats
# Nothing is lost and nothing counts twice, whatever happens to prof-push, a shard or a file.
# shellcheck disable=SC2030,SC2031 # each test sets the variables that it reads

load helpers
load stream
load clickhouse

setup_file() {
	add_user skipper '<skip_unavailable_shards>1</skip_unavailable_shards>'
}

teardown_file() {
	stop_cluster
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

@test "after kill -9 of prof-push at 20 random moments, the totals are exact" {
	use_fresh_tables
	time_a_push
	local kills=0 number=2 status
	while ((kills < 20)); do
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
	for shard in 2 1; do
		for _ in {1..8}; do
			add_recording $((++number))
		done
		# The last input is a pipe, so the push cannot end before the shard does.
		mkfifo last
		start_pushing --remove --retry 0 files last
		sleep_at_random $((4 * PUSH_TIME))
		kill_server $shard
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

@test "with a shard down there is no half answer" {
	use_fresh_tables
	add_recording 1
	push --service web files
	# A profile that lets the server answer without a shard must not change that.
	export CLICKHOUSE_USER=skipper
	kill_server 2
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
	kill_server 1
	start_pushing --follow --remove files 2>log
	start ./app 600
	prof-record -q --mode wall --rotate 100ms --keep 3 -d 600ms -o recorded -p "$PID"
	kill "$PID"
	prof-symbolize -q -o kept.samples recorded/*
	mv recorded files
	wait_until eval "((\$(grep -c connect log) >= 2))"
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

@test "each binary that cannot be named gets one warning, however many files have it" {
	use_fresh_tables
	mkdir files
	echo 'void f(void) {}' | cc -x c -shared -Wl,--build-id=0x0102030405060708 -o 1.so -
	cp 1.so 2.so
	local file module
	for file in 1 2; do
		{
			echo "HEADER =0${file}00000000000000 +1700000000000000000 +0 0 1 1 1 \"nanoseconds\" \"\" \"\" \"\" \"\" \"\" 0"
			echo "THREAD +1 +1 0 0 =0${file}00000000000000"
			for module in 1 2 3 4; do
				printf '%s\n' "STRING \"$PWD/$module.so\"" "MODULE $module 0 =020$module$module$module 0 +0 0" \
					"FRAME 0 1 $module 0x1000" "SAMPLES 1 1 0 0 0 $((module > 1)) 1 $module +10"
			done
			echo 'END 50 0 4 4 0 0 0 0'
		} | "$ROOT/tests/assemble.py" >files/$file.samples
	done
	prof-symbolize -v files/1.samples 2>&1 >/dev/null | sed -n 's/^prof-symbolize: warning/prof-push: warning/p' >expected
	assert_equal "$(wc -l <expected) $(grep -c 'another build' expected)" '4 2'
	run -0 prof-push --url "$URL" --database "$DB" --service web files
	assert_output "$(<expected)"$'\nprof-push: pushed 8 samples from 2 inputs'
}

@test "a file that may not be opened keeps its name, and does not block the rest" {
	use_fresh_tables
	add_recording 2
	synthesize -o files/1.samples
	chmod 0 files/1.samples
	local ordinary=()
	if ((EUID == 0)); then
		need setpriv
		ordinary=(setpriv --bounding-set '-dac_override,-dac_read_search')
	fi
	run -2 "${ordinary[@]}" prof-push --url "$URL" --database "$DB" --service web --remove files
	assert_output --partial 'Permission denied'
	assert_equal "$(ls files)" 1.samples
	assert_holds web all/*
}
