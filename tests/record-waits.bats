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

WAITS=('timed;_start;main;'on_{sleep,futex,pipe,disk,long_sleep})

@test "with privileges, waits of 20 µs to 100 ms each have their stack and their call" {
	need_root
	for microseconds in 20 2000; do
		profile --mode wall -- timed mixed $microseconds 0 >/dev/null
		assert_stacks "${WAITS[@]}"
	done
	run -0 prof-top --by syscall symbolized.samples
	assert_line --regexp '%.* futex$'
	assert_line --regexp '%.* clock_nanosleep$'
}

@test "without privileges, a long wait has its stack, and brief ones are marked" {
	become_ordinary
	cp "$BATS_FILE_TMPDIR/timed" .
	start "${ORDINARY[@]}" ./timed mixed 20 600000
	local target=$PID
	wait_until test -e data
	for backend in ptrace perf; do
		attach_as_ordinary --mode wall --backend $backend -p "$target"
		record_until 'timed;_start;main;on_long_sleep' 'timed;[short wait]'
	done
	assert_regex "$(<summary)" 'as \[short wait\]'
}

# Whether they pass the limit of switches depends on the machine, so that is checked on a tape.
@test "threads that switch as fast as they can have their stacks" {
	need_root
	profile --mode wall -- taskset -c "$(first_cpu)" timed ping-pong 0 1000 >/dev/null
	refute_regex "$(<summary)" CAP_PERFMON
	assert_stacks 'timed;_start;main;on_pipe' 'answerer;start_thread;answer'
}

@test "2,000 idle threads each have the whole time of the recording" {
	start timed crowd 2000
	wait_until eval '[[ -e ready ]] || ! kill -0 "$PID"'
	[[ -e ready ]] || skip 'this user may not have so many threads'
	prof-record -q -o out.samples --mode wall -F 99 -d 500ms -p "$PID"
	run -0 awk '{ weight = $NF; sub(/;.*/, ""); sums[$0] += weight } END { for (tid in sums) print sums[tid] }' \
		<(prof-fold -q --weight --by-tid out.samples)
	assert_equal "$(sort <<<"$output" | uniq -c | xargs)" '2001 500000000'
}

@test "--wakers names the function that held each lock" {
	need_root
	run prof-record --wakers -o out.samples -- timed locks
	[[ $output != *'pid namespace'* && $output != *tracefs* ]] || skip 'this container hides tracepoints'
	assert_success
	to_folded out.samples --by-label waker
	assert_equal "$(sed -nE 's/^waker=([a-z]+-holder:[a-z_]+);.*;(take_[a-z]+);.*/\1 \2/p' out.folded | sort -u)" \
		$'cache-holder:hold_cache take_cache\nlog-holder:hold_log take_log'
}

# faults_by_function: from out.folded.
faults_by_function() {
	for name in sixty thirty ten; do
		folded_count out.folded ";touch_$name "
	done | xargs
}

@test "page faults are counted one by one, in their own unit, for anyone" {
	become_ordinary
	cp "$BATS_FILE_TMPDIR/timed" .
	ordinary ./prof-record -q -e page-faults --period 1 --stack-size 512 -o out.samples -- ./timed faults 1
	to_folded out.samples --weight
	assert_equal "$(faults_by_function)" '600 300 100'
	run -0 prof-top symbolized.samples
	assert_line --index 1 --partial faults
}

@test "with a period, each sample stands for so many events, and by default the rate is kept" {
	# Each CPU counts for itself.
	profile -e minor-faults --period 100 -- taskset -c "$(first_cpu)" timed faults 2
	to_folded out.samples --weight
	assert_equal "$(faults_by_function)" '1200 600 200'
	profile -e page-faults -- timed faults 50
	assert_stacks 'timed;_start;main;touch_'{sixty,thirty}
}

@test "context switches and tracepoints are counted one by one" {
	need_root
	profile -e context-switches -- timed locks
	assert_stacks 'cache-holder;start_thread;hold_cache;usleep' 'log-holder;start_thread;hold_log;usleep'
	run prof-record -e syscalls:sys_enter_munmap -o out.samples -- timed faults 10
	[[ $output != *tracefs* ]] || skip 'this container hides tracepoints'
	to_folded out.samples
	assert_equal "$(folded_count out.folded ';touch_sixty;')" 10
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
	run -3 prof-record -o out.samples -- sh -c 'app 0.1 & app 0.2 & scenes vfork; wait; exit 3'
	prof-top -q --json --by process out.samples >rows.json
	assert_equal "$(jq '.[] | select(.process == "app").processes' rows.json)" 2
	# A process has another name between its fork and its exec, and that time is its own too.
	assert_equal "$(jq '.[] | select(.process == "app").total' rows.json)" \
		"$(prof-decode --json out.samples | jq -s '[group_by(.pid)[] | select(any(.comm == "app"))[].count] | add')"
	run -0 prof-decode --records out.samples
	assert_line --regexp 'PROCESS .* end=[1-9].*/app"'
	assert_line --regexp 'PROCESS .* ended=1 status=3 '
	assert_line --regexp 'STOP .* status=3 reason="exit"'
	start app 60
	profile -p "$PID" --max-samples 1
	run -0 prof-decode --records out.samples
	assert_line --regexp 'PROCESS .* end=0 .*/app" command="app 60"'
	assert_line --regexp 'STOP .* reason="duration"'
	assert_line --regexp 'HEADER .* event="task-clock" clock="CLOCK_MONOTONIC"'
}
