#!/usr/bin/env bats
# prof-dump, on processes that are alive.
# shellcheck disable=SC2030,SC2031,SC2153 # the helpers set PID and TIDS

load helpers
load dump

setup_file() {
	build_threads
}

@test "each thread has one sample, with its stack, state and system call" {
	start_idle threads idle 2
	prof-dump -p "$PID" -o out.samples
	run -0 own_stacks out.samples
	assert_output - <<-END
		threads blocked pause main;rest
		events blocked epoll_wait wait_for_events
		reader blocked read wait_for_input
		reader blocked read wait_for_input
	END
}

@test "a wait in vfork(), which holds its return address in a register, has its caller" {
	start_ready threads vfork
	wait_until pgrep -P "$PID"
	wait_until all_threads_are D
	prof-dump -p "$PID" -o out.samples
	run -0 own_stacks out.samples
	assert_output 'threads blocked vfork main'
}

@test "no sleeping thread is woken" {
	start_idle threads idle 2
	before=$(cat "/proc/$PID"/task/*/schedstat)
	prof-dump -p "$PID" -o out.samples
	assert_equal "$(cat "/proc/$PID"/task/*/schedstat)" "$before"
}

@test "a stopped process shows where it was stopped, and stays so" {
	start_ready threads spin
	kill -STOP "$PID"
	wait_until all_threads_are T
	prof-dump -p "$PID" -o out.samples
	all_threads_are T
	run -0 own_stacks out.samples
	assert_line 'spinner blocked - spin'
}

@test "a thread's id stands for its process, whose first thread may have ended" {
	start_idle threads leaderless
	tasks=("/proc/$PID"/task/*)
	for task in "${tasks[@]}"; do
		prof-dump -p "${task##*/}" -o out.samples
		run -0 own_stacks out.samples
		assert_output 'reader blocked read wait_for_input'
	done
}

@test "a process that does not exist is named" {
	run -2 prof-dump -p 2147483647 -o out.samples
	assert_line 'prof-dump: cannot dump process 2147483647: no such process'
	assert [ ! -e out.samples ]
}

@test "--backtrace lists like threads together, and a terminal gets that by itself" {
	start_idle threads idle 2
	mapfile -t tids < <(thread_ids)
	prof-dump -p "$PID" | prof-symbolize -q | prof-decode --backtrace >piped
	run -0 grep -v '^  #' piped
	assert_output - <<-END
		Process $PID: threads idle 2

		Thread $PID "threads"
		  blocked in pause

		Thread ${tids[1]} "events"
		  blocked in epoll_wait

		2 threads: ${tids[2]} "reader", ${tids[3]} "reader"
		  blocked in read
	END
	grep -qx "  #1  rest at $FIXTURES/dump/threads.c:$(grep -n 'pause();' "$FIXTURES/dump/threads.c" | cut -d: -f1)" piped
	script -qec "prof-dump -p $PID" /dev/null | tr -d '\r' | diff - piped
}

# check_running [WRAPPER]...: runs prof-dump under that.
check_running() {
	start_ready threads spin 3
	wait_until grep -q '^State:.S' "/proc/$PID/status"
	before=$(<"/proc/$PID/task/$PID/schedstat")
	"$@" prof-dump -p "$PID" -o out.samples
	assert_equal "$(<"/proc/$PID/task/$PID/schedstat")" "$before"
	run -0 own_stacks out.samples
	assert_output "$(printf '%s\n' 'threads blocked pause main;rest' 'spinner running - spin'{,,})"
}

@test "a running thread is sampled, and those beside it still sleep" {
	check_running
}

@test "where perf events are denied, a running thread is halted instead" {
	cc -o deny "$FIXTURES/record/deny.c"
	check_running ./deny perf_event_open
	wait_until all_threads_are RS
}

@test "where ptrace is denied too, a running thread says that it was not sampled" {
	cc -o deny "$FIXTURES/record/deny.c"
	start_ready threads spin
	wait_until grep -q '^State:.S' "/proc/$PID/status"
	ASAN_OPTIONS=detect_leaks=0 run -0 ./deny perf_event_open,ptrace prof-dump -p "$PID" -o out.samples
	assert_output --regexp '^prof-dump: thread [0-9]+ can be neither sampled nor traced'
	run -0 own_stacks out.samples
	assert_output $'threads blocked pause main;rest\nspinner running - [unsampled]'
}

@test "with perf events, nothing is traced or signalled" {
	need strace
	start_ready threads spin
	ASAN_OPTIONS=detect_leaks=0 strace -f -qq -o calls -e trace=ptrace,kill,tkill,tgkill,process_vm_writev prof-dump -p "$PID" -o out.samples
	assert_equal "$(<calls)" ''
}

@test "the waiter for a mutex of any kind names its holder, and a ring of them is a deadlock" {
	for kind in plain recursive robust shared; do
		start_idle threads deadlock 3 $kind
		dump_waits
		run -0 waits live.samples
		assert_output - <<-END
			1 mutex 2 deadlock 1
			2 mutex 3 deadlock 1
			3 mutex 1 deadlock 1
			4 mutex 1
		END
	done
}

@test "--backtrace ends with the deadlock, which a stop does not hide" {
	start_idle threads deadlock 2
	kill -STOP "$PID"
	wait_until all_threads_are T
	dump_waits
	run -0 prof-decode --backtrace live.samples
	assert_line '  blocked in futex, task_state=stopped'
	assert_equal "$(tail -n 3 <<<"$output" | sed 's/0x[0-9a-f]*/ADDRESS/')" "Deadlock:
  thread ${TIDS[1]} \"diner-0\" waits for mutex ADDRESS, held by thread ${TIDS[2]} \"diner-1\"
  thread ${TIDS[2]} \"diner-1\" waits for mutex ADDRESS, held by thread ${TIDS[1]} \"diner-0\""
}

@test "a thread that locks its own mutex again is a deadlock" {
	start_idle threads deadlock 1
	dump_waits
	run -0 waits live.samples
	assert_output $'1 mutex 1 deadlock 1\n2 mutex 1'
}

@test "pthread_join can be part of a deadlock" {
	start_idle threads join
	dump_waits
	run -0 waits live.samples
	assert_output $'0 join 1 deadlock 1\n1 mutex 0 deadlock 1'
}

@test "a cycle that a timeout will end is no deadlock" {
	start_idle threads timed
	dump_waits
	run -0 waits live.samples
	assert_output $'1 mutex 2\n2 mutex 1'
}

@test "a mutex whose holder has ended says so" {
	start_idle threads abandoned
	dump_waits
	run -0 waits live.samples
	assert_output '1 mutex ? gone'
}

@test "threads that contend for locks in a safe order are never called deadlocked" {
	start_ready threads contend
	for _ in {1..10}; do prof-dump -q -p "$PID"; done >all.samples
	run -0 jq -s '[length, (map(select(.labels.deadlock or .labels.holder_gone)) | length)]' -c < <(prof-decode --json all.samples)
	assert_output '[50,0]'
}

@test "in another pid namespace, holders have the ids that are seen from outside" {
	unshare --pid --fork --map-root-user true || skip "pid namespaces are not allowed"
	start_ready unshare --pid --fork --kill-child --map-root-user threads deadlock 2
	PID=$(pgrep -P "$PID")
	wait_until is_at_rest
	dump_waits
	run -0 waits live.samples
	assert_output $'1 mutex 2 deadlock 1\n2 mutex 1 deadlock 1\n3 mutex 1'
}

@test "secrets in the command line are masked, unless they are to be kept" {
	start_idle threads idle 1 --password=hunter2
	run -0 prof-decode --backtrace <(prof-dump -p "$PID")
	assert_line "Process $PID: threads idle 1 --password=***"
	run -0 prof-decode --backtrace <(prof-dump --keep-secrets -p "$PID")
	assert_line "Process $PID: threads idle 1 --password=hunter2"
}

@test "every filter takes a dump, and so does the second reader of the stream" {
	start_idle threads deadlock 2
	prof-dump -q -p "$PID" | prof-symbolize -q -o out.samples
	for command in decode filter merge top flame html pprof callgrind trace firefox; do
		prof-$command -q -o "out.$command" out.samples
	done
	"$ROOT/examples/read_samples.py" out.samples | diff <(prof-decode --json out.samples) -
}

@test "it takes one process or one core file" {
	for arguments in '' '-p 1 core' 'core core'; do
		# shellcheck disable=SC2086
		run -2 prof-dump $arguments
		assert_line 'prof-dump: give either a process, with -p, or one core file'
	done
}
