#!/usr/bin/env bats
# prof-record: exact waits, wakers, other events and cgroups, on programs that measure themselves.
# shellcheck disable=SC2016

load helpers
load record

setup_file() {
	build_programs
	cc -O2 -g -pthread -o "$BATS_FILE_TMPDIR/timed" "$FIXTURES/record/timed.c"
}

need_root() {
	((EUID == 0)) || skip 'needs root'
}

# assert_shares BELOW ABOVE [RE]: the main thread's functions against the file "truth", in points.
assert_shares() {
	local name share
	to_folded out.samples --weight
	while read -r name share; do
		assert_wall_share "^timed;.*;${name}[; ]" "$share" "$1" "$2" '^timed;' || fail "$(<summary)"
	done < <(grep -E "${3:-}" truth)
}

# lifetime: in nanoseconds, by the record of the one process.
lifetime() {
	prof-decode --records out.samples | awk '/PROCESS.* end=[1-9]/ {
		sub(/.* start=/, ""); sub(/ end=/, " "); printf "%.0f\n", $2 - $1 }'
}

# assert_lifetime: the main thread's weights against that, within 1%.
assert_lifetime() {
	assert_between "$(awk "BEGIN { print 100 * $(folded_count out.folded '^timed;') / $(lifetime) }")" 99 101
}

# assert_pooled_or_marked: for the ping-pong, whose waits for other programs are too long and rare to
# be pooled. The measure is the time for which its threads had the CPU: one ran, and the other waited.
assert_pooled_or_marked() {
	prof-filter --state running symbolized.samples | prof-fold --weight >running.folded
	local own=$((2 * $(folded_count running.folded '^timed;')))
	assert_between "$(folded_count out.folded ';on_pipe')" $((own * 9 / 10 - $(excused))) \
		"$(folded_count out.folded '^timed;')"
	assert_wall_share '^timed;(.*;on_pipe|\[short wait\])' 100 3 0 '^timed;'
	assert_lifetime
}

@test "with privileges, waits of 20 µs to 100 ms are each within 3 points" {
	need_root
	# Between the shortest waits the timer's skid takes up one of the points, so those run longer.
	for microseconds in 20 200 2000; do
		profile --mode wall -- timed mixed $microseconds $((microseconds == 20 ? 12000 : 3000)) >truth
		assert_shares 3 3
		assert_lifetime
	done
	run -0 prof-top --by syscall symbolized.samples
	assert_line --regexp '%.* futex$'
	assert_line --regexp '%.* clock_nanosleep$'
}

@test "without privileges, no function gets time that it did not spend, and the rest is marked" {
	become_ordinary
	cp "$BATS_FILE_TMPDIR/timed" .
	for backend in ptrace perf; do
		reset_stolen
		ordinary ./prof-record --mode wall --backend $backend -o out.samples -- ./timed mixed 20 >truth 2>summary
		assert_shares 100 3
		assert_shares 3 3 on_long_sleep
		assert_lifetime
	done
	assert_regex "$(<summary)" 'as \[short wait\].*% of the time is in waits.*CAP_PERFMON'
}

@test "without privileges, waits of 2 ms are within 3 points" {
	become_ordinary
	cp "$BATS_FILE_TMPDIR/timed" .
	ordinary ./prof-record --mode wall -o out.samples -- ./timed mixed 2000 >truth 2>summary
	assert_shares 3 3 'sleep|futex|pipe'
}

@test "an exec and a new thread between two polls leave each thread its own time" {
	with_preloaded slow_listing prof-record -q --mode wall --backend ptrace -o out.samples -- \
		bash -c 'for ((i = 0; i < 50000; i++)); do :; done; exec timed mixed 2000' >truth
	to_folded out.samples --weight
	# The exit too is noticed late, which may be after the recording's end.
	assert_between $(($(lifetime) - $(folded_count out.folded '^(bash|timed);'))) -3e7 3e8
	assert_between "$(folded_count out.folded '^answerer;')" 2.7e9 $(($(folded_count out.folded '^timed;') * 101 / 100))
}

@test "past the limit of switches, fewer stacks stand for all, and the summary says so" {
	need_root
	# The bound is for a target that has its CPU. The next test is for one that shares it.
	renice -n -20 -p $BASHPID || true
	# A wait of a rare length needs time to meet a like one that has a stack.
	profile --mode wall -- taskset -c "$(first_cpu)" timed ping-pong 0 10000 >/dev/null
	assert_regex "$(<summary)" 'past 20000 context switches a second, one in 31'
	refute_regex "$(<summary)" CAP_PERFMON
	to_folded out.samples --weight

	# Under the sanitizers the recorder is slower, which leaves no margin over this bound.
	readelf --syms "$BUILD/bin/prof-record" | grep __asan_init >/dev/null ||
		assert_wall_share ';on_pipe' 100 10 0 '^timed;'
	assert_pooled_or_marked
}

@test "past the limit of switches, the rare waits for a crowded CPU are marked" {
	need_root
	start taskset -c "$(first_cpu)" sh -c 'while :; do :; done'
	profile --mode wall -- taskset -c "$(first_cpu)" timed ping-pong 0 10000 >/dev/null
	to_folded out.samples --weight
	assert_pooled_or_marked
}

@test "20,000 idle threads keep their time" {
	start timed crowd 20000
	wait_until eval '[[ -e ready ]] || ! kill -0 "$PID"'
	[[ -e ready ]] || skip 'this user may not have so many threads'
	profile --mode wall -F 99 -d 10 -p "$PID"
	to_folded out.samples --weight
	assert_between "$(folded_count out.folded ';idle;')" 1.96e14 2.01e14
}

@test "--wakers names the function that held each lock" {
	need_root
	run prof-record --wakers -o out.samples -- timed locks
	[[ $output != *'pid namespace'* && $output != *tracefs* ]] || skip 'this container hides tracepoints'
	assert_success
	to_folded out.samples --by-label waker --weight
	for lock in cache log; do
		assert_between "$(folded_share out.folded "waker=$lock-holder:hold_$lock;.*take_$lock" "take_$lock")" 90 100
	done
}

@test "page faults: 60/30/10, in their own unit, with the kernel's total, for anyone" {
	become_ordinary
	cp "$BATS_FILE_TMPDIR/timed" .
	ordinary ./prof-record -q -e page-faults -o out.samples -- ./timed faults >truth
	to_folded out.samples --weight
	assert_count . "$(<truth)" 2
	assert_between "$(folded_share out.folded touch_sixty 'touch_')" 58 62
	assert_between "$(folded_share out.folded touch_thirty 'touch_')" 28 32
	assert_between "$(folded_share out.folded touch_ten 'touch_')" 8 12
	run -0 prof-top symbolized.samples
	assert_line --index 1 --partial faults
	profile -e minor-faults --period 1009 -- timed faults >truth
	assert_between $(($(folded_count out.folded) - $(<truth) / 1009)) -3 3
}

@test "context switches and tracepoints are counted one by one" {
	need_root
	profile -e context-switches -- timed locks
	assert_between "$(folded_count out.folded ';hold_cache;.*nanosleep')" 50 100
	run prof-record -e syscalls:sys_enter_munmap -o out.samples -- timed faults
	[[ $output != *tracefs* ]] || skip 'this container hides tracepoints'
	to_folded out.samples
	assert_equal "$(folded_count out.folded ';touch_sixty;')" 100
}

@test "an event that is unknown or denied gets the cause, and the list of those that work" {
	run -125 prof-record -e nonsense -o out.samples -- true
	assert_line --index 0 'prof-record: cannot sample nonsense: no event has that name'
	assert_line --index 1 --partial 'task-clock, cpu-clock, page-faults'
	run -125 prof-record -e page-faults --mode wall -o out.samples -- true
	(($(</proc/sys/kernel/perf_event_paranoid) == 2)) || return 0
	become_ordinary
	run -125 ordinary ./prof-record -e context-switches -o out.samples -- true
	assert_line --index 0 --partial 'happens in the kernel'
	assert_line --index 1 --regexp 'CAP_PERFMON.*page-faults'
	refute_line --index 1 --partial context-switches
}

@test "a parallel job has a record of each process, and totals by program" {
	need jq
	run -3 prof-record -o out.samples -- sh -c 'app 0.2 & app 0.4 & scenes vfork; wait; exit 3'
	prof-top -q --json --by process out.samples >rows.json
	assert_equal "$(jq '.[] | select(.process == "app").processes' rows.json)" 2
	assert_between "$(jq '.[] | select(.process == "app").total' rows.json)" 570 630
	run -0 prof-decode --records out.samples
	assert_line --regexp 'PROCESS .* end=[1-9].*/app" command="app 0.4"'
	assert_line --regexp 'PROCESS .* ended=1 status=3 '
	assert_line --regexp 'STOP .* status=3 reason="exit"'
	start app 60
	profile -p "$PID" -d 100ms
	run -0 prof-decode --records out.samples
	assert_line --regexp 'STOP .* reason="duration"'
	assert_line --regexp 'HEADER .* event="task-clock" clock="CLOCK_MONOTONIC"'
}
