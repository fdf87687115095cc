#!/usr/bin/env bats
# prof-record --mode wall, on both back ends.
# shellcheck disable=SC2016

load helpers
load record

setup_file() {
	build_programs
	cc -O2 -g -pthread -o "$BATS_FILE_TMPDIR/waits" "$FIXTURES/record/waits.c"
	cc -O2 -g -pthread -fno-omit-frame-pointer -o "$BATS_FILE_TMPDIR/waits-fp" "$FIXTURES/record/waits.c"
	cc -O0 -g -pthread -o "$BATS_FILE_TMPDIR/waits-O0" "$FIXTURES/record/waits.c"
}

# Enough that a single long wait for a CPU stays a small part of the whole.
TURNS=60

# A busy machine makes sleeps longer, so the judge is the program's own clock, in the file "truth".
assert_duty() {
	local name share
	to_folded out.samples --weight
	while read -r name share; do
		assert_wall_share ";_start;.*;main;duty;${name}[; ]" "$share" 3 3
	done <truth
	assert_equal "$(wc -l <truth)" 2
}

# check_duty BACKEND PROGRAM
check_duty() {
	profile --mode wall --backend "$1" -- "$2" duty $TURNS >truth
	assert_duty
}

@test "70% blocked and 30% computing: perf" {
	check_duty perf waits
}

@test "70% blocked and 30% computing: perf, with frame pointers" {
	check_duty perf waits-fp
	check_duty perf waits-O0
}

@test "70% blocked and 30% computing: ptrace" {
	check_duty ptrace waits
}

@test "70% blocked and 30% computing: ptrace, with frame pointers" {
	check_duty ptrace waits-fp
	check_duty ptrace waits-O0
}

@test "70% blocked and 30% computing: without privileges" {
	become_ordinary
	cp "$BATS_FILE_TMPDIR/waits" .
	for backend in perf ptrace; do
		reset_stolen
		ordinary ./prof-record --mode wall --backend $backend -o out.samples -- ./waits duty $TURNS >truth
		assert_duty
	done
}

# check_sleepers BACKEND
check_sleepers() {
	need jq
	profile --mode wall --backend "$1" -- waits sleepers >interrupted
	assert_equal "$(<interrupted)" 0
	run -0 jq -rs 'map(select(.state == "blocked" and .syscall and .comm != "waits"))
		| group_by(.comm)[] | group_by(.syscall) | max_by(length)[0] | "\(.comm) \(.syscall)"' \
		<(prof-decode --json out.samples)
	assert_output $'epoll epoll_wait\nnanosleep clock_nanosleep\npoll poll\nrecv recvfrom\nsigtimedwait rt_sigtimedwait'
	assert_count . 9000
}

@test "blocked threads name their call and see no EINTR: perf" {
	check_sleepers perf
}

@test "blocked threads name their call and see no EINTR: ptrace" {
	check_sleepers ptrace
}

@test "ptrace: threads that start within one poll of an exec outlive it" {
	need jq
	start sh -c 'until [ -e go ]; do :; done; exec waits sleepers >/dev/null'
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
	finish
	run -0 jq -rs 'map(select(.syscall == "epoll_wait").comm) | unique[]' <(prof-decode --json out.samples)
	assert_output epoll
}

# A thread's wait for its first turn may go under the stack of its first sample.
@test "threads that wait for a CPU count too" {
	local backend inside alive
	for backend in perf ptrace; do
		profile --mode wall --backend $backend -- taskset -c "$(first_cpu)" waits compete >truth
		read -r inside alive < <(awk '{ inside += $1; alive += $2 } END { print inside, alive }' truth)
		assert_between "$(folded_count out.folded 'start_thread;compute_for_a_second')" \
			$((inside - 400)) $((alive + 400 + $(stolen)))
		fold_state runnable symbolized.samples
		assert_between "$(folded_count out.folded compute_for_a_second)" 2700 $((alive + 200))
	done
}

@test "a thousand idle threads each have their stack, in under a byte a sample" {
	start waits idle
	wait_until test -e ready
	local backend
	for backend in perf ptrace; do
		profile --mode wall --backend $backend -F 99 -d 2 -p "$PID"
		prof-fold --weight symbolized.samples >weights.folded
		assert_between "$(folded_count weights.folded ';idle;[^;]*pause')" 1.7e12 2.02e12
		assert_between "$(stat -c %s out.samples)" 1 "$(folded_count out.folded)"
		assert_equal "$(prof-fold --by-tid out.samples | cut -d';' -f1 | sort -u | wc -l)" 1000
	done
}

@test "more threads than descriptors can still be recorded with ptrace" {
	start waits idle
	wait_until test -e ready
	(ulimit -n 64 && profile --mode wall --backend ptrace -F 19 -d 1 -p "$PID")
	assert_equal "$(prof-fold --by-tid out.samples | cut -d';' -f1 | sort -u | wc -l)" 1000
	assert_rooted
}

@test "a blocked stack that is cut at a frame of variable size says so" {
	profile --mode wall -- waits variable-frame
	if grep -q 'truncated.*rest_under_array' out.folded; then
		assert_regex "$(<summary)" 'cut at a frame of variable size'
	fi
	fold_state blocked symbolized.samples
	assert_count '(\[truncated\]|;main);rest_under_array;rest;' 300 25
}

@test "a stopped target is seen where it stands, and stays stopped" {
	start app 60
	wait_until awk '{ exit $14 < 5 }' "/proc/$PID/stat" # five ticks of user time take it into main
	kill -STOP "$PID"
	local backend
	for backend in perf ptrace; do
		profile --mode wall --backend $backend -d 1 -p "$PID"
		assert_count '^app;_start;' 1000 25
		grep -q '^State:.T' "/proc/$PID/status"
	done
}

@test "children, execs and vfork have their elapsed time once" {
	local backend
	for backend in perf ptrace; do
		profile --mode wall --backend $backend -- sh -c 'sleep 0.5; sh -c "exec sleep 0.5"'
		fold_state blocked symbolized.samples
		assert_count '^sleep;.*nanosleep' 1000 15
		profile --mode wall --backend $backend -- scenes vfork
		fold_state running symbolized.samples
		assert_count . "$(<cpu)" 20
	done
}
