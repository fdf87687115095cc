#!/usr/bin/env bats
# prof-dump, on processes that are alive.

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
