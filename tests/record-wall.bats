#!/usr/bin/env bats
# prof-record --mode wall, on both back ends.
# shellcheck disable=SC2016,SC2030,SC2031

load helpers
load record

setup_file() {
	build_programs
	cc -O2 -g -pthread -o "$BATS_FILE_TMPDIR/waits" "$FIXTURES/record/waits.c"
	cc -O2 -g -pthread -fno-omit-frame-pointer -o "$BATS_FILE_TMPDIR/waits-fp" "$FIXTURES/record/waits.c"
	cc -O0 -g -pthread -o "$BATS_FILE_TMPDIR/waits-O0" "$FIXTURES/record/waits.c"
}

# assert_duty COMM: records `waits duty` until both of its functions have been seen.
assert_duty() {
	record_until "$1;_start;main;duty;"{compute,'rest;clock_nanosleep'}
	fold_state blocked symbolized.samples
	grep ';duty;rest;' out.folded
}

# check_duty BACKEND PROGRAM
check_duty() {
	start "$2" duty 1000
	local target=$PID
	attach --mode wall --backend "$1" -p "$target"
	assert_duty "$2"
	kill "$target"
}

@test "a thread that blocks and computes in turn: perf" {
	check_duty perf waits
}

@test "a thread that blocks and computes in turn: perf, with frame pointers" {
	check_duty perf waits-fp
	check_duty perf waits-O0
}

@test "a thread that blocks and computes in turn: ptrace" {
	check_duty ptrace waits
}

@test "a thread that blocks and computes in turn: ptrace, with frame pointers" {
	check_duty ptrace waits-fp
	check_duty ptrace waits-O0
}

@test "a thread that blocks and computes in turn: without privileges" {
	become_ordinary
	cp "$BATS_FILE_TMPDIR/waits" .
	start "${ORDINARY[@]}" ./waits duty 1000
	local target=$PID
	wait_until grep -qx waits "/proc/$target/comm"
	for backend in perf ptrace; do
		attach_as_ordinary --mode wall --backend $backend -p "$target"
		assert_duty waits
	done
}

CALLS=('epoll epoll_wait' 'nanosleep clock_nanosleep' 'poll poll' 'recv recvfrom' 'sigtimedwait rt_sigtimedwait')

# blocked_calls: each thread of `waits sleepers`, and each of those calls that it was seen in.
blocked_calls() {
	prof-decode --json out.samples 2>/dev/null |
		jq -r 'select(.state == "blocked" and .syscall) | "\(.comm) \(.syscall)"' |
		grep -f <(printf ' %s$\n' "${CALLS[@]#* }") | grep -v '^waits ' | sort -u
}

has_all_calls() {
	sleep 0.1
	(($(blocked_calls | wc -l) >= ${#CALLS[@]}))
}

# check_sleepers BACKEND
check_sleepers() {
	need jq
	attach --mode wall --backend "$1" -- waits sleepers-until-stop >interrupted
	wait_until has_all_calls
	touch stop
	finish
	assert_equal "$(<interrupted)" 0
	assert_equal "$(blocked_calls)" "$(printf '%s\n' "${CALLS[@]}")"
}

@test "blocked threads name their call and see no EINTR: perf" {
	check_sleepers perf
}

@test "blocked threads name their call and see no EINTR: ptrace" {
	check_sleepers ptrace
}

@test "ptrace: threads that start within one poll of an exec outlive it" {
	need jq
	start sh -c 'until [ -e go ]; do :; done; exec waits sleepers-until-stop'
	local target=$PID
	set -m # or the kernel would ignore SIGTSTP
	attach --mode wall --backend ptrace -p "$target"
	set +m
	wait_until has_samples out.samples 10
	kill -TSTP "$RECORDER"
	wait_until grep -q '^State:.T' "/proc/$RECORDER/status"
	touch go
	wait_until grep -q '^Threads:.6' "/proc/$target/status"
	kill -CONT "$RECORDER"
	wait_until has_all_calls
	assert_equal "$(blocked_calls)" "$(printf '%s\n' "${CALLS[@]}")"
}

@test "threads that wait for a CPU count too" {
	four_have_waited() {
		sleep 0.1
		(($(prof-decode --json out.samples 2>/dev/null |
			jq 'select(.state == "runnable" and (.frames | length > 2)).tid' | grep -vx "$target" | sort -u | wc -l) == 4))
	}
	need jq
	start taskset -c "$(first_cpu)" waits compete 600000
	local target=$PID
	for backend in perf ptrace; do
		attach --mode wall --backend $backend -p "$target"
		wait_until four_have_waited
		stop_recorder
		fold_state runnable symbolized.samples
		assert_stacks 'waits;start_thread;compete_for_cpu;compute'
	done
}

# threads_with RE: how many threads of the unfinished recording have such a stack.
threads_with() {
	fold_so_far --by-tid
	grep -E "$1" out.folded | cut -d';' -f1 | sort -u | wc -l
}

all_are_idle() {
	(($(threads_with ';(start_thread|main);.*idle;[^;]*pause') == 1000))
}

@test "a thousand idle threads each have their stack" {
	start waits idle
	local target=$PID
	wait_until test -e ready
	for backend in perf ptrace; do
		attach --mode wall --backend $backend -F 99 -p "$target"
		wait_until all_are_idle
		stop_recorder
	done
}

@test "more threads than descriptors can still be recorded with ptrace" {
	start waits idle
	wait_until test -e ready
	start_recorder prlimit --nofile=64 prof-record -o out.samples --mode wall --backend ptrace -F 19 -p "$PID"
	wait_until all_are_idle
	stop_recorder
}

# Only the stack pointer and the program counter of a blocked thread can be read without stopping it.
@test "a blocked stack that is cut at a frame of variable size says so" {
	start waits variable-frame
	wait_until grep -q '(waits) S' "/proc/$PID/stat"
	attach --mode wall -p "$PID"
	record_until 'waits;[truncated];rest_under_array;rest'
	assert_regex "$(<summary)" 'cut at a frame of variable size'
}

@test "a stopped target is seen where it stands, and stays stopped" {
	start app 60
	local target=$PID
	wait_until awk '{ exit $14 < 5 }' "/proc/$target/stat" # five ticks of user time take it into main
	kill -STOP "$target"
	wait_until grep -q '^State:.T' "/proc/$target/status"
	for backend in perf ptrace; do
		attach --mode wall --backend $backend -p "$target"
		record_until 'app;_start;main'
		assert_equal "$(grep -c ';main' out.folded)" 1
		grep -q '^State:.T' "/proc/$target/status"
	done
}

@test "children are followed through exec and vfork" {
	has_run() {
		prof-symbolize -q out.samples 2>/dev/null | fold_state running - 2>/dev/null
		grep -q ";main;.*$1" out.folded
	}
	mkfifo first second
	for backend in perf ptrace; do
		hold {exec,late}_work
		attach --mode wall --backend $backend -- sh -c 'cat first; sh -c "exec head second"; scenes vfork'
		wait_until has_stacks 'cat;__libc_start_main'
		: >first
		wait_until has_stacks 'head;__libc_start_main'
		: >second
		for work in {exec,late}_work; do
			wait_until has_run "$work"
			rm "$work.hold"
		done
		finish
		fold_state running symbolized.samples
		assert_stacks 'scenes;_start;main;'{exec_work,late_work}
	done
}
