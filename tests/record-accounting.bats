#!/usr/bin/env bats
# prof-record: all CPU time is counted, and counted once, whatever the target or the reader does.
# shellcheck disable=SC2016

load helpers
load record

setup_file() {
	build_programs
}

@test "threads that live less than a period count as [unsampled]" {
	profile -- scenes brief-threads
	assert_count . "$(<cpu)" 15
	assert_between "$(folded_share out.folded '^scenes;\[unsampled\] |brief_work')" 70 100
}

@test "threads that are born during the attach count once" {
	start scenes births
	wait_until test -e ready
	attach -p "$PID" -F 4999
	touch go
	finish
	assert_count 'late_work|\[(unsampled|lost)\] ' 3000 15
}

@test "exec from a thread that is not the leader" {
	profile -- scenes exec-from-thread
	assert_count ';executing_thread;late_work' 200
	assert_count ';_start;.*exec_work' 200
	assert_count . "$(<cpu)" 5
}

@test "a process whose leader has ended" {
	start scenes zombie-leader
	wait_until grep -q ') Z' "/proc/$PID/stat"
	attach -p "$PID"
	touch go
	finish
	assert_count ';surviving_thread;late_work' 300
	assert_rooted
}

@test "vfork" {
	profile -- scenes vfork
	assert_count ';_start;.*exec_work' 200
	assert_count ';_start;.*late_work' 200
	assert_count . "$(<cpu)" 5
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
	assert_between "$(folded_share out.folded '\[lost\] ')" 40 100
	assert_regex "$(<summary)" " $(folded_count out.folded '\[lost\] ') lost"
}

@test "samples that overflow a ring count as [lost], even at the very end" {
	check_overflow steady
	assert_count . "$(<cpu)" 5
}

@test "so they do when context switches overflow it too" {
	check_overflow restless
	assert_count . "$(<cpu)" 15
}

@test "a reader that takes nothing until the end loses nothing" {
	need /usr/bin/python3
	/usr/bin/python3 -c 'import fcntl, os, sys
fcntl.fcntl(1, fcntl.F_SETPIPE_SZ, 4096)
os.execvp("prof-record", sys.argv[1:])' prof-record -- sh -c '"$@"; touch finished' - \
		/usr/bin/python3 "$FIXTURES/record/mixed.py" 1.5 2>summary |
		{ wait_until test -e finished && cat >out.samples; }
	to_folded out.samples
	assert_between "$(stat -c %s out.samples)" 8192 1000000
	assert_equal "$(folded_count out.folded '\[lost\]')" 0
	assert_count . 1500
}

@test "the rings shrink to what may be locked" {
	become_ordinary
	ordinary bash -c 'ulimit -l 0; exec ./prof-record -o out.samples -- ./app 0.5'
	to_folded out.samples
	assert_count . 500 5
	assert_between "$(folded_share out.folded 'main;')" 50 100
}

@test "a low soft limit on descriptors is raised, and a low hard one is named" {
	start scenes crowd
	wait_until test -e ready
	(ulimit -Sn 64 && profile -p "$PID" --max-samples 50)
	assert_between "$(folded_share out.folded early_work)" 80 100
	run -2 bash -c 'ulimit -n 64; exec prof-record -o out.samples -p "$1"' - "$PID"
	assert_line --index 1 --partial 'ulimit -n'
}
