#!/usr/bin/env bats
# prof-record: the stacks of programs of known behaviour, and of real ones.

load helpers
load record

setup_file() {
	build_programs
}

# check_example COMPILER OPTION...
check_example() {
	"$@" -g -o example "$ROOT/examples/workload.c"
	profile -- ./example 0.2
	assert_example example
}

@test "the example's stacks at -O2 without frame pointers" {
	check_example cc -O2 -fomit-frame-pointer
}

@test "the example's stacks at -O0" {
	check_example cc -O0
}

@test "the example's stacks, linked statically" {
	check_example cc -O2 -static
}

@test "the example's stacks at a fixed address" {
	check_example cc -O2 -fno-pie -no-pie
}

@test "the example's stacks by clang and lld" {
	need clang ld.lld
	check_example clang -O2 -fuse-ld=lld
}

@test "the example's stacks without privileges" {
	become_ordinary
	ordinary ./prof-record -o out.samples -- ./app 0.2
	to_folded out.samples
	assert_example app
}

@test "python's stacks reach the root" {
	need /usr/bin/python3
	profile -- /usr/bin/python3 "$FIXTURES/record/mixed.py" 0.3
	assert_stacks 'python3;_start;Py_BytesMain;Py_RunMain'
	assert_roots python3
}

@test "redis-server's stacks reach the root" {
	need redis-server redis-benchmark
	start redis-server --port 0 --unixsocket socket --save '' >log
	wait_until grep -qi 'ready to accept' log
	attach -p "$PID"
	start redis-benchmark -s socket -q -l -P 16 -t set,lpush,lrange_100 >/dev/null
	record_until 'redis-server;_start;main;aeMain;processCommand'
	assert_roots redis-server
}

@test "the stacks of a parallel make reach the root" {
	profile -- make -s -j2 -C "$ROOT" BUILD="$PWD" CC=cc CFLAGS='-O2 -g' "$PWD"/obj/libcommon/process/{model,account}.o
	assert_stacks 'cc1;_start;main'
	assert_roots cc1
}

@test "a thread that is just beginning has a whole stack" {
	# A timer that has expired meanwhile is served before the new thread leaves clone().
	profile -F 9999 -- scenes brief-threads
	assert_stacks 'scenes;start_thread;brief_thread;brief_work'
	assert_equal "$(folded_count out.folded '\[truncated\];(__)?clone3?[; ]')" 0
}

@test "threads and children are followed, from before the recording and from after" {
	start scenes family
	wait_until test -e ready
	attach -p "$PID"
	touch go
	finish
	assert_stacks 'early;start_thread;early_thread;early_work' 'late;start_thread;late_thread;late_work' \
		'scenes;_start;family;'{child_work,grandchild_work}
}

@test "a child is followed through exec" {
	profile -- scenes fork-and-exec
	assert_stacks 'scenes;_start;main;'{early_work,exec_work}
}

@test "a library that takes the place of another has its own names" {
	build_plugins
	profile -- scenes plugins
	assert_stacks 'scenes;_start;main;plugins;run_plugin;'{'run (first.so);first_work','run (second.so);second_work'}
}

@test "no caller is invented while an exception is thrown" {
	need g++
	g++ -O2 -g -o throws "$FIXTURES/record/throws.cc"
	profile -F 9999 -- ./throws
	assert_stacks 'throws;_start;main;catcher();thrower()'
	assert_equal "$(folded_count out.folded '\[truncated\];.*;(main|catcher\(\));_Unwind')" 0
}

@test "stacks pass through a signal frame" {
	profile -- scenes handler
	assert_stacks 'scenes;_start;main;in_handler;on_signal;handler_work'
}

@test "stacks pass through the vdso and the PLT" {
	profile -- scenes vdso
	assert_stacks 'scenes;_start;main;in_vdso;clock_gettime'
	assert_equal "$(folded_count out.folded '\[truncated\].*clock_gettime')" 0
}

@test "system time has kernel frames where that is permitted" {
	((EUID == 0)) || skip "needs root"
	profile -- scenes system-time
	grep -E '^reader;.*;start_thread;reading_thread;.*;vfs_read[; ]' out.folded
	assert_equal "$(folded_count out.folded '\[kernel\] ')" 0
}

@test "without privileges, system time is [kernel] in the thread that spent it" {
	(($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "needs perf_event_paranoid=2"
	become_ordinary
	ordinary ./prof-record -o out.samples -- ./scenes system-time 2>summary
	to_folded out.samples
	grep -E '^reader;(.*;)?\[kernel\] ' out.folded
	assert_stacks 'scenes;_start;main;early_work'
	assert_regex "$(<summary)" 'as \[kernel\].*system time has no stacks'
}
