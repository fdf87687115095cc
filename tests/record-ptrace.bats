#!/usr/bin/env bats
# prof-record --backend ptrace: right stacks, an unharmed target, and the fallback to it.
# shellcheck disable=SC2016

load helpers
load record

setup_file() {
	build_programs
	cc -O2 -g -pthread -o "$BATS_FILE_TMPDIR/waits" "$FIXTURES/record/waits.c"
	cc -O2 -o "$BATS_FILE_TMPDIR/deny" "$FIXTURES/record/deny.c"
}

state_of() {
	awk '/^State:/ { print $2 }' "/proc/$1/status"
}

is_in_state() {
	[[ $(state_of "$1") == "$2" ]]
}

@test "60/30/10" {
	profile --backend ptrace -- app 3
	assert_split
	assert_count . 3000 5
	assert_rooted
}

@test "5,000 queued signals all arrive" {
	profile --backend ptrace -F 4999 -- waits signals >arrived
	assert_equal "$(<arrived)" 5000
	assert_between "$(folded_count out.folded ';take_signals;')" 100 1e9
}

@test "in CPU mode too, blocked threads see no EINTR" {
	profile --backend ptrace -F 4999 -- waits sleepers >interrupted
	assert_equal "$(<interrupted)" 0
}

@test "large reads of zeros and of random bytes stay whole, and are sampled" {
	local device
	for device in zero:300 urandom:20; do
		profile --backend ptrace -- dd if="/dev/${device%:*}" of=/dev/null bs=4M count="${device#*:}"
		assert_regex "$(<summary)" "${device#*:}\+0 records in"
	done
	assert_between "$(folded_share out.folded ';read')" 20 100
}

@test "threads that wake each other on one CPU are not charged at the call that does it" {
	profile --backend ptrace -- taskset -c "$(first_cpu)" scenes relay
	assert_between "$(folded_share out.folded 'take_turn [0-9]+$' take_turn)" 80 100
	assert_count take_turn 1000 25
}

@test "a target that is stopped during the recording stays so, and goes on when told" {
	start app 60
	local target=$PID
	attach --backend ptrace -F 9999 -p "$target"
	for _ in {1..15}; do
		kill -STOP "$target"
		wait_until is_in_state "$target" T
		sleep 0.03
		assert_equal "$(state_of "$target")" T
		kill -CONT "$target"
		wait_until is_in_state "$target" R
	done
	kill -STOP "$target"
	wait_until is_in_state "$target" T
	kill -TERM "$RECORDER"
	finish
	assert_equal "$(state_of "$target")" T
}

@test "after kill -9 of the recorder at any moment, the target runs on with all its signals" {
	local target kills=0
	while ((kills < 40)); do
		rm -f ready
		start waits signals >arrived
		target=$PID
		wait_until test -e ready
		for (( ; kills < 400; kills++)); do
			[[ ! -s arrived ]] || break
			start prof-record -q --backend ptrace -F 20000 -o /dev/null -p "$target" 2>/dev/null
			sleep "0.0$((RANDOM % 3))$((RANDOM % 100))"
			kill -KILL "$PID" 2>/dev/null || true
			wait "$PID" 2>/dev/null || true
		done
		wait_until test -s arrived
		wait "$target"
		assert_equal "$(<arrived)" 5000
	done
}

@test "thread churn: what is not sampled is reported" {
	profile --backend ptrace -- scenes brief-threads
	assert_count . "$(<cpu)" 15
	assert_regex "$(<summary)" unsampled
}

@test "exec from a thread that is not the leader" {
	profile --backend ptrace -- scenes exec-from-thread
	assert_count ';executing_thread;late_work' 200 15
	assert_count ';_start;.*exec_work' 200 15
	assert_count . "$(<cpu)"
}

# On a crowded CPU the exec takes several rounds, so the thread is seized in the middle of it.
@test "a thread that is seized during its exec is sampled afterwards" {
	taskset -p -c "$(first_cpu)" "$BASHPID"
	start app 60
	for _ in 1 2 3 4 5; do
		profile --backend ptrace -F 4999 -- scenes exec-from-thread
		assert_count ';_start;.*exec_work' 1000 15
	done
}

@test "an exec while the leader's end is being noted does not end the process" {
	with_preloaded slow_zombie profile --backend ptrace -- scenes exec-after-leader
	assert_between "$(folded_share out.folded '^scenes;(_start;|clone3?;|\[unsampled\])')" 99 100
	assert_between "$(folded_count out.folded '^scenes;_start;.*exec_work')" 1500 2200
}

@test "nor does one that leaves every address as it was" {
	setarch -R true || skip "address randomization cannot be turned off here"
	profile --backend ptrace -- setarch -R scenes exec-after-leader
	assert_count '^scenes;_start;.*exec_work' 2000
}

@test "an exec before the first poll is noticed" {
	with_preloaded slow_start profile --backend ptrace -- app 1
	run -0 prof-decode --records out.samples
	assert_line --regexp 'PROCESS .* start=[1-9][0-9]* end=[1-9].* command="app 1"'
	assert_count . 1000
}

@test "a process whose leader has ended" {
	start scenes zombie-leader
	wait_until grep -q ') Z' "/proc/$PID/stat"
	attach --backend ptrace -p "$PID"
	touch go
	finish
	assert_count ';surviving_thread;late_work' 300 15
	assert_rooted
}

@test "vfork" {
	profile --backend ptrace -- scenes vfork
	assert_count ';_start;.*exec_work' 200 15
	assert_count ';_start;.*late_work' 200 15
	assert_count . "$(<cpu)"
}

@test "threads and children are followed, from before the recording and from after" {
	start scenes family
	wait_until test -e ready
	attach --backend ptrace -p "$PID"
	touch go
	finish
	local work
	for work in early late child grandchild; do
		assert_count ";${work}_work" 200 15
	done
}

@test "a library that takes the place of another has its own names" {
	build_plugins
	profile --backend ptrace -- scenes plugins
	assert_count first_work 200 15
	assert_count second_work 200 15
}

@test "so have two that take turns thousands of times a second" {
	build_plugins
	profile --backend ptrace -- scenes swapped-plugins
	assert_between "$(folded_count out.folded 'first_host.*first_work|second_host.*second_work')" 300 1100
	# Until one is first seen to go, nothing tells that the maps must be read at each stop.
	assert_between "$(folded_count out.folded 'first_host.*second_work|second_host.*first_work')" 0 5
}

@test "so has a library that is overwritten and loaded again" {
	build_plugins
	cp first.so plugin.so
	start prof-record -q --backend ptrace -o out.samples -- scenes overwritten-plugin
	wait_until test -e ready
	wait_until has_samples out.samples 170
	cp second.so plugin.so
	touch go
	wait "$PID"
	prof-symbolize -q --debug-dir . out.samples | prof-fold >out.folded
	assert_count first_work 200 15
	assert_count second_work 200 15
}

@test "a target that exits during the attach gives a whole stream or a clear refusal" {
	check_brief_lives --backend ptrace
	check_brief_lives --backend ptrace --mode wall
}

@test "the status is the command's" {
	run -7 prof-record --backend ptrace -o out.samples -- sh -c 'app 0.1; exit 7'
	run -143 prof-record --backend ptrace -o out.samples -- sh -c 'app 0.1; kill $$'
}

@test "where seccomp denies perf events, auto falls back with one line that says why" {
	deny perf_event_open prof-record -o out.samples -- app 1 2>summary
	assert_equal "$(grep -c 'a seccomp filter denies perf_event_open; using ptrace' summary)" 1
	to_folded out.samples
	assert_count '^app;_start;' 1000
	run -125 deny perf_event_open prof-record --backend perf -o out.samples -- app 1
	assert_line --index 0 --partial 'a seccomp filter denies perf_event_open'
	assert_line --index 1 --partial 'Allow that call'
}

@test "where seccomp denies both, each is named with its remedy" {
	# The leak checker needs ptrace too.
	ASAN_OPTIONS=detect_leaks=0 run -125 deny perf_event_open,ptrace prof-record -o out.samples -- app 1
	assert_line --index 0 --regexp 'seccomp filter denies perf_event_open.*seccomp filter denies ptrace'
	assert_line --index 1 --regexp 'SYS_PTRACE.*PERFMON'
	assert [ ! -e out.samples ]
}

@test "another tracer is named" {
	need strace
	start app 60
	local target=$PID
	start strace -o /dev/null -p "$target"
	wait_until grep -q "^TracerPid:.$PID" "/proc/$target/status"
	run -2 prof-record --backend ptrace -o out.samples -p "$target"
	assert_line --index 0 --partial "it is being traced already, by strace ($PID)"
	assert_line --index 1 --partial 'Detach that tracer'
}

@test "another user's process is named" {
	((EUID == 0)) || skip 'only root can start a process of another user'
	become_ordinary
	start app 60
	run -2 ordinary ./prof-record --backend ptrace -o out.samples -p "$PID"
	assert_line --index 0 --partial 'it belongs to another user (uid 0)'
	assert_line --index 1 --partial 'Record as root'
}

# with_settings NAME=VALUE... -- COMMAND...: the kernel's settings cannot be changed by a test, so
# a preloaded library shows the command other ones, and refuses what the kernel then would.
with_settings() {
	local settings=()
	cc -shared -fpic -o settings.so "$FIXTURES/record/settings.c" -ldl
	while [[ $1 != -- ]]; do
		settings+=("$1") && shift
	done
	ordinary env "${settings[@]}" ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD="$PWD/settings.so" "${@:2}"
}

@test "the paranoid level and Yama are named" {
	become_ordinary
	start "${ORDINARY[@]}" ./app 60
	wait_until grep -qx app "/proc/$PID/comm"
	run -0 with_settings PARANOID=4 -- ./prof-record -d 100ms -o out.samples -p "$PID"
	assert_line --index 0 --partial 'kernel.perf_event_paranoid is 4; using ptrace'
	run -2 with_settings PARANOID=3 YAMA=1 -- ./prof-record -o out.samples -p "$PID"
	assert_line --index 0 --regexp 'perf_event_paranoid is 3.*Yama forbids it .*ptrace_scope is 1'
	assert_line --index 1 --regexp 'Launch the program with prof-record.*perf_event_paranoid=2'
}
