#!/usr/bin/env bats
# prof-record: the stacks and the counts, on programs of known behaviour and on real ones.

load helpers
load record

setup_file() {
	build_programs
}

# check_split COMPILER OPTION...
check_split() {
	"$@" -g -o split "$ROOT/examples/workload.c"
	profile -- ./split 2
	assert_split
	assert_count . 1998 5
}

@test "60/30/10 at -O2 without frame pointers" {
	check_split cc -O2 -fomit-frame-pointer
}

@test "60/30/10 at -O0" {
	check_split cc -O0
}

@test "60/30/10 linked statically" {
	check_split cc -O2 -static
}

@test "60/30/10 at a fixed address" {
	check_split cc -O2 -fno-pie -no-pie
}

@test "60/30/10 by clang and lld" {
	need clang ld.lld
	check_split clang -O2 -fuse-ld=lld
}

@test "60/30/10 without privileges" {
	become_ordinary
	ordinary ./prof-record -o out.samples -- ./app 3
	to_folded out.samples
	# The program reads its clock through the kernel, and that time has no stacks here.
	assert_between "$(folded_share out.folded 'main;parse' ';main;')" 57 63
	assert_between "$(folded_share out.folded ';main;|^app;\[kernel\] ')" 99 100
	assert_count . 2997 5
}

@test "python's stacks reach the root" {
	need /usr/bin/python3
	profile -- /usr/bin/python3 "$FIXTURES/record/mixed.py" 1
	assert_rooted
	assert_between "$(folded_share out.folded ';_start;.*Py_BytesMain')" 95 100
}

@test "redis-server's stacks reach the root" {
	need redis-server redis-benchmark
	local port=$((20000 + $$ % 10000))
	start redis-server --bind 127.0.0.1 --port "$port" --save '' >log
	wait_until grep -q 'Ready to accept' log
	attach -p "$PID"
	redis-benchmark -h 127.0.0.1 -p "$port" -q -n 100000 -P 16 -t set,lpush,lrange_100 >/dev/null
	kill -INT "$RECORDER"
	finish
	assert_rooted
	assert_between "$(folded_share out.folded ';main;aeMain;' ';_start;')" 95 100
}

@test "the stacks of a parallel make reach the root" {
	profile -- make -s -j2 -C "$ROOT" BUILD="$PWD/build" CC=cc CFLAGS='-O2 -g' "$PWD/build/bin/prof-fold"
	assert_rooted
	assert_between "$(folded_share out.folded '^cc1;')" 50 100
}

@test "a thread that is just beginning has a whole stack" {
	# A timer that has expired meanwhile is served before the new thread leaves clone().
	profile -F 9999 -- scenes brief-threads
	assert_rooted
	assert_equal "$(folded_count out.folded '\[truncated\];(__)?clone3?[; ]')" 0
}

@test "threads and children are followed, from before the recording and from after" {
	start scenes family
	wait_until test -e ready
	attach -p "$PID"
	touch go
	finish
	assert_count '^early;.*;early_thread;early_work' 200
	assert_count '^late;.*;late_thread;late_work' 200
	assert_count '^scenes;_start;.*;family;child_work' 200
	assert_count '^scenes;_start;.*;family;grandchild_work' 200
}

@test "a child is followed through exec" {
	profile -- scenes fork-and-exec
	assert_count ';_start;.*;main;.*early_work' 200
	assert_count ';_start;.*;main;.*exec_work' 200
}

@test "a library that takes the place of another has its own names" {
	build_plugins
	profile -- scenes plugins
	assert_count ';main;plugins;run_plugin;run;first_work' 200
	assert_count ';main;plugins;run_plugin;run;second_work' 200
}

@test "no caller is invented while an exception is thrown" {
	need g++
	g++ -O2 -g -o throws "$FIXTURES/record/throws.cc"
	profile -F 9999 -- ./throws
	assert_between "$(folded_share out.folded ';_start;.*;main;catcher\(\);thrower\(\)' thrower)" 95 100
	assert_equal "$(folded_count out.folded '\[truncated\];.*;(main|catcher\(\));_Unwind')" 0
}

@test "stacks pass through a signal frame" {
	profile -- scenes handler
	assert_count ';_start;.*;main;in_handler;.*;on_signal;handler_work' 200
}

@test "stacks pass through the vdso and the PLT" {
	profile -- scenes vdso
	assert_rooted
	assert_between "$(folded_share out.folded ';main;in_vdso;.*clock_gettime' ';_start;')" 50 100
}

@test "system time has kernel frames where that is permitted" {
	((EUID == 0)) || skip "needs root"
	profile -- scenes system-time
	assert_count '^reader;.*;reading_thread;.*read.*;vfs_read' 400
	assert_equal "$(folded_count out.folded '\[kernel\] ')" 0
}

@test "without privileges, system time is [kernel] in the thread that spent it" {
	(($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "needs perf_event_paranoid=2"
	become_ordinary
	ordinary ./prof-record -o out.samples -- ./scenes system-time 2>summary
	to_folded out.samples
	assert_count '^reader;\[kernel\] ' 400
	assert_count '^scenes;.*early_work' 400
	assert_count . "$(<cpu)" 5
	assert_regex "$(<summary)" 'as \[kernel\].*system time has no stacks'
}
