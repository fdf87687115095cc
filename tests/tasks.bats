#!/usr/bin/env bats
# Goroutines and asyncio tasks, in prof-dump, prof-record and prof-report.

load helpers
load dump
load tasks

PYTHON=/usr/bin/python3

@test "goroutines have the stacks, states and labels that Go gives them, when stripped too" {
	need go
	check_goroutines go -ldflags='-s -w'
}

@test "asyncio tasks are those of all_tasks(), below the tasks that await them" {
	check_asyncio $PYTHON
}

@test "so are the tasks that are written in Python, as under nest_asyncio" {
	check_asyncio $PYTHON python
}

@test "the tasks of a stopped loop are left out, and so are a fork's copies of its parent's" {
	check_loops $PYTHON
}

@test "a backtrace groups the tasks that are alike" {
	need go
	go build -o parked "$FIXTURES/tasks/parked.go"
	start_parked ./parked
	prof-dump --tasks -p "$PID" | prof-symbolize -q | prof-decode --backtrace >shown
	run -0 grep -A1 -E '^3 tasks: "[0-9]+", "[0-9]+", "[0-9]+"$' shown
	assert_line --index 1 --regexp '^  blocked in (semacquire|sync.Mutex.Lock)$'
}

@test "a core file has the same tasks" {
	MALLOC_ARENA_MAX=1 check_asyncio $PYTHON
	take_gcore
	dump_tasks gdb.core | jq -r '"\(.labels.task) \(.stack)"' | sort | diff ours -
}

@test "while a call blocks the loop, the tasks that could go on are runnable" {
	start_parked $PYTHON "$FIXTURES/tasks/blocked.py"
	dump_tasks -p "$PID" | jq -r '"\(.labels.task) \(.state) \([.frames[].function] | reverse | join(";"))"' | sort >ours
	diff - ours <<-'END'
		Task-1 running main
		late runnable oversleep;sleep
		waiting blocked wait;Event.wait
		woken runnable wait;Event.wait
		yielded runnable spin;sleep;__sleep0
	END
}

@test "a task that holds a timer which has fired is still waiting" {
	start_parked $PYTHON -c 'import asyncio
async def wait(loop, future, second, third):
	timer = loop.call_at(1.0, lambda: print("ready", flush=True))
	await future
async def main():
	loop = asyncio.get_running_loop()
	await wait(loop, loop.create_future(), 2, 3)
asyncio.run(main())'
	run -0 jq -r '"\(.state) \(.stack)"' < <(dump_tasks -p "$PID")
	assert_output 'blocked main:7;wait:4'
}

# The weights of out.samples as "NAME WEIGHT", for each task and for the threads' waits in each call.
sum_waits() {
	prof-decode --json out.samples | jq -sr 'map(select(.state == "blocked" and .syscall)) |
		group_by(.labels.task // .syscall)[] | "\(.[0] | .labels.task // .syscall) \(map(.weight) | add)"'
}

@test "each waiting task is charged the whole time, and neither its parent nor the idle loop is" {
	start_parked $PYTHON "$FIXTURES/tasks/parked.py"
	for backend in auto ptrace; do
		record_until has_task_sample --tasks --backend $backend
		sum_waits >sums
		assert_equal "$(cut -d ' ' -f 1 sums | xargs)" \
			"Task-1 Task-8 awaited collected gathered-1 gathered-2 grouped limited owned shielded waited"
		assert_equal "$(cut -d ' ' -f 2 sums | uniq | wc -l)" 1
	done
}

@test "a goroutine in a system call is charged as its thread, and idle threads are not charged" {
	need go
	go build -o parked "$FIXTURES/tasks/parked.go"
	start_parked ./parked
	record_until has_task_sample --tasks
	sum_waits >sums
	assert_equal "$(grep -c '^[0-9]' sums)" 10
	run -1 grep -E '^(1|futex|epoll_p?wait|nanosleep) ' sums
	assert_equal "$(grep -c '^read ' sums)" 1
}

@test "wall mode without --tasks says once that their waits are not shown" {
	start_parked $PYTHON "$FIXTURES/tasks/parked.py"
	run -0 --separate-stderr prof-record --mode wall -d 10ms -p "$PID" -o out.samples
	assert_equal "$(grep 'not shown' <<<"${stderr?}")" \
		"prof-record: the waits of the asyncio tasks of process $PID are not shown; --tasks shows them"
	start_parked $PYTHON -c 'import asyncio; print("ready", flush=True); input()'
	run -0 prof-record --mode wall -d 10ms -p "$PID" -o out.samples
	refute_output --partial 'not shown'
}

@test "prof-report's wall mode shows the waits of tasks" {
	start_parked $PYTHON "$FIXTURES/tasks/parked.py"
	run -0 prof-report -o report --mode wall -d 10ms -p "$PID"
	assert_line --regexp '^prof-report: +[0-9.]+% +80.0 ms  nap  at parked.py:'
}

# first_after HEADING: the function and the activity that the summary has first there.
first_after() {
	grep -A2 -F "$1" summary | sed -E '1d; s/^prof-report: +[0-9.]+% +([0-9.]+ m?s +)?//; s/,.*//' | paste -sd ' '
}

@test "the summary of an aiohttp server names its slow await, and the call that blocks its loop" {
	prof-report -o report "$FIXTURES/tasks/aiohttp.samples" 2>summary
	assert_equal "$(first_after 'its tasks wait')" 'slow_query  at server.py:9 waiting in sleep'
	assert_equal "$(first_after 'own hottest')" 'read_config  at server.py:17 waiting in clock_nanosleep'
	grep -q 'leaves out 2.00 s of waiting by 1 idle task$' summary
}

@test "that of a net/http server names its contended mutex, and what holds it" {
	prof-report -o report "$FIXTURES/tasks/net-http.samples" 2>summary
	assert_equal "$(first_after 'its tasks wait')" 'main.book  at server.go:17 waiting in sync.(*Mutex).Lock'
	assert_equal "$(sed -n '/its tasks wait/,/where tasks/p' summary | grep -oE '[^ ]+  at [^ ]+' | xargs)" \
		'main.book at server.go:17 main.main at server.go:26 main.commit at server.go:14'
}
