#!/usr/bin/env bats
# prof-record: time is counted whatever the target or the reader does. tapes.bats has the exact sums.
# shellcheck disable=SC2016

load helpers
load record

setup_file() {
	build_programs
}

@test "threads that live less than a period count as [unsampled]" {
	profile -- scenes brief-threads
	grep '^scenes;\[unsampled\] ' out.folded
}

@test "threads that are born during the attach count once" {
	start scenes births
	wait_until test -e ready
	attach -p "$PID" -e page-faults --period 1 --stack-size 512
	touch go
	finish
	assert_equal "$(folded_count out.folded ';touch_pages ')" 300
}

@test "exec from a thread that is not the leader" {
	profile -- scenes exec-from-thread
	assert_stacks 'scenes;start_thread;executing_thread;late_work' 'scenes;_start;exec_work'
}

@test "a process whose leader has ended" {
	start scenes zombie-leader
	wait_until grep -q ') Z' "/proc/$PID/stat"
	attach -p "$PID"
	touch go
	finish
	assert_stacks 'scenes;start_thread;surviving_thread;late_work'
}

@test "vfork" {
	profile -- scenes vfork
	assert_stacks 'scenes;_start;main;'{exec_work,late_work}
}

@test "a target that exits during the attach gives a whole stream or a clear refusal" {
	check_brief_lives
}

# check_overflow SCENE OPTION...: the recorder is held still for all of the target's work.
# Each CPU has a ring of its own, so the target keeps to one.
check_overflow() {
	start taskset -c "$(first_cpu)" scenes "$1"
	shift
	wait_until test -e ready
	attach -p "$PID" "$@"
	kill -STOP "$RECORDER"
	touch go
	wait_until test -s cpu
	kill -CONT "$RECORDER"
	finish
	grep -F '[lost] ' out.folded
	assert_regex "$(<summary)" " $(folded_count out.folded '\[lost\] ') lost"
}

@test "samples that overflow a ring count as [lost], even at the very end" {
	check_overflow steady -F 9999
}

@test "so they do when context switches overflow it too" {
	check_overflow restless -F 9999
}

@test "a reader that takes nothing until the end holds up no command, and gets every sample" {
	need /usr/bin/python3
	/usr/bin/python3 -c 'import fcntl, os, sys
fcntl.fcntl(1, fcntl.F_SETPIPE_SZ, 4096)
os.execvp("prof-record", sys.argv[1:])' prof-record -- sh -c '"$@"; touch finished' - \
		/usr/bin/python3 "$FIXTURES/record/mixed.py" 1 2>summary |
		{ wait_until test -e finished && cat >out.samples; }
	to_folded out.samples
	assert [ "$(stat -c %s out.samples)" -gt 4096 ]
	assert_regex "$(<summary)" "prof-record: $(folded_count out.folded) samples"
}

@test "the rings shrink to what may be locked" {
	become_ordinary $((20000 + $$ % 40000)) # all processes of a user share one allowance
	ordinary bash -c 'ulimit -l 0; exec ./prof-record --backend perf -o out.samples -- ./app 0.2'
	to_folded out.samples
	assert_stacks 'app;_start;main'
}

@test "a low soft limit on descriptors is raised, and a low hard one is named" {
	start scenes crowd
	wait_until test -e ready
	local target=$PID
	start_recorder prlimit --nofile=64: prof-record -o out.samples -p "$target"
	record_until 'scenes;_start;main;early_work'
	run -2 prlimit --nofile=64 prof-record -o out.samples -p "$target"
	assert_line --index 1 --partial 'ulimit -n'
}
